import type { Usage } from '../definitions/binding-index.ts';
import type { Catalog } from '../definitions/catalog.ts';
import type { Definer } from '../definitions/definer.ts';
import type { Outcome } from '../definitions/definition.ts';
import type { MetricDefinition, MetricDefinitions } from '../definitions/metric-definitions.ts';
import type { MetricState, ValueView } from '../definitions/value-view.ts';
import type { Clock } from '../support/clock.ts';

/** The in-memory state that the refresher reads. */
export interface Caches {
  clock: Clock;
  catalog: Catalog;
  definitions: MetricDefinitions;
  values: ValueView;
  definer: Pick<Definer, 'validateClaim'>;
  /** Whether every watch of autoscalers has synced and still works. */
  referencesKnown(): boolean;
}

const AGEING_POLL_MS = 2000;

/** Returns when to look at a metric again, because going stale or starting a fallback causes no event. */
export function recheckAfterMs({ definition }: Outcome, { ageMs, error, fallback }: MetricState): number {
  if (!definition) return Infinity;
  if (ageMs !== undefined) return definition.options.maxAgeMs - ageMs;
  const awaitsFallback = definition.options.fallbackReplicas !== undefined && !fallback;
  return awaitsFallback || error?.reason === 'Stale' ? AGEING_POLL_MS : Infinity;
}

/** Definitions that conflict over one metric name all count its autoscalers as theirs, although none of them serves. */
export function findDefinitionUsages({ catalog, definitions }: Caches, object: MetricDefinition): Usage[] {
  const { namespace, name, metricName, generated } = object;
  if (generated) return catalog.index.findUsages(namespace, { kind: 'generated', name });
  const usagesNamed = (other: string): Usage[] =>
    catalog.index.findUsages(namespace, { kind: 'MetricDefinition', name: other });
  const sharedUsages = definitions
    .claiming(namespace, metricName)
    .filter((claimant) => claimant.name !== name)
    .flatMap((claimant) =>
      usagesNamed(claimant.name).filter(
        ({ binding, outcome }) =>
          claimant.metricName === metricName ||
          (binding.subject.type === 'External' && outcome.problem?.reason === 'Conflict'),
      ),
    );
  return [...usagesNamed(name), ...sharedUsages];
}

/** Only when this is true does finding no reference mean that nothing uses the definition. */
export function knowsAllReferences(caches: Caches, { namespace, metricName }: MetricDefinition): boolean {
  const { state, problem } = caches.definitions.watch;
  if (state !== 'synced' || problem || !caches.referencesKnown()) return false;
  // While a step of resolution waits for its watch to sync, the later steps' references are unknown.
  return !caches.catalog.index.isAwaited(namespace, metricName);
}
