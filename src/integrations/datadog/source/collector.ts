import schema from '../../../../schemas/collectors/datadog.json' with { type: 'json' };
import type { BatchContext, Collector, CollectorServices } from '../../../collectors/collector.ts';
import { expandPlaceholders } from '../../../collectors/placeholders.ts';
import { plainName } from '../../../collectors/plain-name.ts';
import { plannedBackend, sourceBackend } from '../../../collectors/source-backend.ts';
import type { DatadogConfig } from '../../../generated/datadog.ts';
import type { Backend } from '../../../net/backend.ts';
import { durationOr } from '../../../support/duration.ts';
import { asMetricError, atPath, invalidConfiguration, MetricError } from '../../../support/errors.ts';
import { Batcher } from './batcher.ts';
import { ATTEMPT_MS, blamesQuery, Endpoints } from './endpoints.ts';
import { checkQuery, expandTemplates, hasTemplates, MAX_QUERIES, type TemplateVariables } from './query.ts';
import type { Outcome } from './series.ts';

/** A point may be this much older than its age limit when it is served, since the next collection is that far off. */
export const REFRESH_MS = 30_000;
const MAX_WINDOW_MS = 86_400_000;

export interface DatadogSettings {
  /** The operator's endpoints, in failover order. The first is the default backend. */
  endpoints: readonly Backend[];
  variables: TemplateVariables;
  maxAgeMs: number;
  minWindowMs: number;
}

export interface DatadogRequest {
  /** Its templates are not expanded yet, so that their values are never shown. */
  query: string;
  windowMs: number;
}

export function createDatadogCollector(
  services: CollectorServices,
  { endpoints, variables, maxAgeMs, minWindowMs }: DatadogSettings,
): Collector<DatadogConfig, DatadogRequest> {
  const batcher = new Batcher(new Endpoints(services), services.clock);

  async function collectMany(requests: readonly DatadogRequest[], context: BatchContext): Promise<Outcome[]> {
    const backend = plannedBackend(context);
    const backends = backend.name === endpoints[0]?.name ? [backend, ...endpoints.slice(1)] : [backend];
    const queries = requests.map(({ query }) => expandTemplates(query, variables));
    // The window is the batch key, so the requests agree on it.
    const windowMs = requests[0]?.windowMs ?? minWindowMs;
    const outcomes = await batcher.run(queries, { backends, windowMs, signal: context.signal });
    const results = queries.map((query) => outcomes.get(query) ?? asMetricError(undefined));
    const [first] = results;
    const failedAsOne = first instanceof MetricError && results.every((result) => result === first);
    if (failedAsOne && !blamesQuery(first)) throw first;
    return results;
  }

  return {
    name: 'datadog',
    schema,
    registrations: [
      { type: 'External', name: 'datadog' },
      { type: 'Object', name: 'datadog' },
    ],
    batching: { maxSize: MAX_QUERIES, provesAlone: false, alignMs: REFRESH_MS / 2 },
    plan(config, context) {
      const query = atPath(['query'], () => expandPlaceholders(config.query.trim(), context.subject, plainName));
      atPath(['query'], () => checkQuery(expandTemplates(query, variables)));
      const backend = sourceBackend(context, 'datadog', 'DD_API_KEY and DD_APP_KEY');
      if (backend.owner === 'tenant' && hasTemplates(query)) {
        throw invalidConfiguration(
          `templates would send the operator's values to ${backend.name}`,
          'write the values into the query',
          { path: ['query'] },
        );
      }
      const wantedMs = Math.max(durationOr(config.timeWindow, 0), minWindowMs, maxAgeMs);
      const windowMs = Math.min(wantedMs, MAX_WINDOW_MS);
      return {
        request: { query, windowMs },
        description: query,
        backend,
        batchKey: String(windowMs),
        defaults: { intervalMs: REFRESH_MS, maxAgeMs: maxAgeMs + REFRESH_MS, timeoutMs: 3 * ATTEMPT_MS + 1000 },
      };
    },
    async collect(request, context) {
      const [outcome = asMetricError(undefined)] = await collectMany([request], context);
      if (outcome instanceof MetricError) throw outcome;
      return outcome;
    },
    collectMany,
  };
}
