import schema from '../../schemas/collectors/zmon.json' with { type: 'json' };
import type { ZmonConfig } from '../generated/zmon.ts';
import { jsonOf } from '../net/failures.ts';
import { durationOr } from '../support/duration.ts';
import { invalidConfiguration, MetricError } from '../support/errors.ts';
import { isRecord } from '../support/records.ts';
import { type Aggregator, aggregate } from './aggregate.ts';
import type { Collector, CollectorServices, Reading } from './collector.ts';
import { plannedBackend, sourceBackend } from './source-backend.ts';

const TAG_PREFIX = 'tag-';
const MOST_POINTS = 10_000;
const UNITS = [
  ['days', 86_400_000],
  ['hours', 3_600_000],
  ['minutes', 60_000],
  ['seconds', 1000],
] as const;

export interface ZmonRequest {
  checkId: number;
  query: object;
  aggregator: Aggregator | undefined;
}

/** In the largest unit that loses nothing: 90m stays 90 minutes. */
function relativeTime(ms: number): { value: number; unit: string } {
  const [unit, unitMs] = UNITS.find(([, size]) => ms % size === 0) ?? ['milliseconds', 1];
  return { value: ms / unitMs, unit };
}

function kairosQuery({ checkId, key, tags, duration, aggregators }: ZmonConfig): object {
  const ms = Math.round(durationOr(duration, 0));
  if (ms === 0) throw invalidConfiguration('duration is zero', 'set it to at least the interval of the check');
  const sampling = relativeTime(ms);
  const filters = Object.entries({ ...tags, ...(key && { key }) }).map(([name, value]) => [name, [value]] as const);
  return {
    start_relative: sampling,
    metrics: [
      {
        name: `zmon.check.${checkId}`,
        limit: MOST_POINTS,
        tags: Object.fromEntries(filters),
        group_by: key ? [{ name: 'tag', tags: ['key'] }] : [],
        aggregators: aggregators.map((name) => ({ name, sampling })),
      },
    ],
  };
}

function listAt(holder: unknown, key: string): unknown[] {
  const list = isRecord(holder) ? holder[key] : undefined;
  if (Array.isArray(list)) return list;
  throw new MetricError('BadResponse', `the answer from ZMON has no "${key}" list`, "check the backend's address");
}

function pointValue(point: unknown): number {
  if (Array.isArray(point) && point.length === 2 && typeof point[1] === 'number') return point[1];
  throw new MetricError('BadResponse', 'ZMON returned a point that is not a number', 'set key to a numeric result');
}

/** An aggregated point bears the time at which its range began, which says nothing of its age, so that is not kept. */
export function readKairosAnswer(answer: unknown, aggregator: Aggregator | undefined): Reading {
  const values = listAt(answer, 'queries')
    .flatMap((query) => listAt(query, 'results'))
    .flatMap((result) => listAt(result, 'values').slice(-1))
    .map(pointValue);
  if (values.length > 0) return { kind: 'value', value: aggregate(values, aggregator, 'ZMON keys') };
  return { kind: 'empty', what: 'ZMON returned no points', fix: 'check check-id, key and the tags, or raise duration' };
}

export function createZmonCollector({ http }: CollectorServices): Collector<ZmonConfig, ZmonRequest> {
  return {
    name: 'zmon',
    schema,
    registrations: [{ type: 'External', name: 'zmon', legacyNames: ['zmon-check'] }],
    adaptAnnotations(annotations, labels) {
      const tags = Object.entries({ ...labels, ...annotations })
        .filter(([key]) => key.startsWith(TAG_PREFIX))
        .map(([key, value]) => [key.slice(TAG_PREFIX.length), value.trim()] as const);
      const others = Object.entries(annotations).filter(([key]) => !key.startsWith(TAG_PREFIX));
      return { ...Object.fromEntries(others), ...(tags.length > 0 && { tags: Object.fromEntries(tags) }) };
    },
    plan(config, context) {
      const query = kairosQuery(config);
      return {
        request: { checkId: config.checkId, query, aggregator: config.aggregator },
        description: JSON.stringify(query),
        backend: sourceBackend(context, 'zmon', '--zmon-kariosdb-endpoint'),
      };
    },
    async collect({ checkId, query, aggregator }, context) {
      const backend = plannedBackend(context);
      const response = await http.request({
        backend,
        method: 'POST',
        path: '/api/v1/datapoints/query',
        // ZMON accounts for load by this header, so it keeps the form that its operators know.
        headers: { 'content-type': 'application/json', 'x-attribution': `kube-metrics-adapter/${checkId}` },
        body: JSON.stringify(query),
        signal: context.signal,
      });
      return readKairosAnswer(jsonOf(response, backend.name), aggregator);
    },
  };
}
