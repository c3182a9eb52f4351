import { conditionIn } from '../kube/conditions.ts';
import { getOrCreate } from '../support/records.ts';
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

/**
 * MetricDefinitions count by their status. The other origins count once for each metric of an autoscaler.
 * `otherKinds` are the integrations' kinds of definition, which are reported even when there are none.
 */
export function countDefinitions(
  { catalog, definitions, values }: Caches,
  otherKinds: readonly string[],
): Map<string, Counts> {
  const origins = ['MetricDefinition', 'generated', 'annotation', ...otherKinds, 'rule'];
  const byOrigin = new Map(origins.map((origin) => [origin, emptyCounts()]));
  for (const { generated, status } of definitions.watch.all()) {
    const is = (type: string, value: string): boolean => conditionIn(status as Status, type)?.status === value;
    const state = { rejected: is('Reconciled', 'False'), active: is('Active', 'True'), valid: is('Valid', 'True') };
    count(getOrCreate(byOrigin, generated ? 'generated' : 'MetricDefinition', emptyCounts), state);
  }
  for (const { origin, definition } of catalog.bindings()) {
    if (!origin || origin.kind === 'MetricDefinition' || origin.kind === 'generated') continue;
    const valid = values.getState({ definition }).phase === 'valid';
    count(getOrCreate(byOrigin, origin.kind, emptyCounts), {
      rejected: !definition,
      active: Boolean(definition),
      valid,
    });
  }
  return byOrigin;
}
