import type { Origin } from '../definitions/definition.ts';
import { conditionIn } from '../kube/conditions.ts';
import type { Caches } from './caches.ts';
import type { Status } from './status.ts';

export type Counts = Record<'selected' | 'rejected' | 'active' | 'valid', number>;

function emptyCounts(): Counts {
  return { selected: 0, rejected: 0, active: 0, valid: 0 };
}

function count(counts: Counts, { rejected, active, valid }: Record<'rejected' | 'active' | 'valid', boolean>): void {
  counts[rejected ? 'rejected' : 'selected']++;
  counts.active += Number(active);
  counts.valid += Number(valid);
}

/** MetricDefinitions count by their status. The other kinds count once for each metric of an autoscaler. */
export function countDefinitions({ catalog, definitions, values }: Caches): Record<Origin['kind'], Counts> {
  const byOrigin = {
    MetricDefinition: emptyCounts(),
    generated: emptyCounts(),
    annotation: emptyCounts(),
    DatadogMetric: emptyCounts(),
    rule: emptyCounts(),
  };
  for (const { generated, status } of definitions.watch.all()) {
    const is = (type: string, value: string): boolean => conditionIn(status as Status, type)?.status === value;
    const state = { rejected: is('Reconciled', 'False'), active: is('Active', 'True'), valid: is('Valid', 'True') };
    count(byOrigin[generated ? 'generated' : 'MetricDefinition'], state);
  }
  for (const { origin, definition } of catalog.bindings()) {
    if (!origin || origin.kind === 'MetricDefinition' || origin.kind === 'generated') continue;
    const valid = values.getState({ definition }).phase === 'valid';
    count(byOrigin[origin.kind], { rejected: !definition, active: Boolean(definition), valid });
  }
  return byOrigin;
}
