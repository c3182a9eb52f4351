import type { Usage } from '../definitions/binding-index.ts';
import type { Catalog } from '../definitions/catalog.ts';
import type { Definer } from '../definitions/definer.ts';
import type { Outcome } from '../definitions/definition.ts';
import type { MetricDefinition, MetricDefinitions } from '../definitions/metric-definitions.ts';
import type { MetricState, ValueView } from '../definitions/value-view.ts';
import type { Clock } from '../support/clock.ts';

/** All that the refresher reads. */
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

/** How long a state can be relied on. What comes of time passing, such as staleness, is not announced. */
export function recheckAfterMs({ definition }: Outcome, { ageMs, error, fallback }: MetricState): number {
  if (!definition) return Infinity;
  if (ageMs !== undefined) return definition.options.maxAgeMs - ageMs;
  const awaitsFallback = definition.options.fallbackReplicas !== undefined && !fallback;
  return awaitsFallback || error?.reason === 'Stale' ? AGEING_POLL_MS : Infinity;
}

/** Definitions that claim one metric name share its readers, although none of them serves. */
export function findDefinitionUsages({ catalog, definitions }: Caches, object: MetricDefinition): Usage[] {
  const { namespace, name, metricName, generated } = object;
  if (generated) return catalog.index.findUsages(namespace, { kind: 'generated', name });
  const usagesNamed = (other: string): Usage[] =>
    catalog.index.findUsages(namespace, { kind: 'MetricDefinition', name: other });
  const throughRivals = definitions
    .claiming(namespace, metricName)
    .filter((rival) => rival.name !== name)
    .flatMap((rival) =>
      usagesNamed(rival.name).filter(
        ({ binding, outcome }) =>
          rival.metricName === metricName ||
          (binding.subject.type === 'External' && outcome.problem?.reason === 'Conflict'),
      ),
    );
  return [...usagesNamed(name), ...throughRivals];
}

/** Whether the lack of a reference to this definition can be believed. */
export function knowsAllReferences(caches: Caches, { namespace, metricName }: MetricDefinition): boolean {
  const { state, problem } = caches.definitions.watch;
  if (state !== 'synced' || problem || !caches.referencesKnown()) return false;
  // A step that is waiting for its own list hides whatever the later steps would claim.
  return !caches.catalog.index.isAwaited(namespace, metricName);
}
