import { conditionIn } from '../../kube/conditions.ts';
import type { Origin } from '../definition.ts';
import type { Status } from './status.ts';
import type { World } from './world.ts';

export type Tally = Record<'selected' | 'rejected' | 'active' | 'valid', number>;

function emptyTally(): Tally {
  return { selected: 0, rejected: 0, active: 0, valid: 0 };
}

function count(tally: Tally, { rejected, active, valid }: Record<'rejected' | 'active' | 'valid', boolean>): void {
  tally[rejected ? 'rejected' : 'selected']++;
  tally.active += Number(active);
  tally.valid += Number(valid);
}

/** MetricDefinitions count by their status. The other kinds count once for each metric of an autoscaler. */
export function census({ catalog, definitions, values }: World): Record<Origin['kind'], Tally> {
  const tallies = {
    MetricDefinition: emptyTally(),
    generated: emptyTally(),
    annotation: emptyTally(),
    DatadogMetric: emptyTally(),
    rule: emptyTally(),
  };
  for (const { generated, status } of definitions.watch.all()) {
    const is = (type: string, value: string): boolean => conditionIn(status as Status, type)?.status === value;
    const state = { rejected: is('Reconciled', 'False'), active: is('Active', 'True'), valid: is('Valid', 'True') };
    count(tallies[generated ? 'generated' : 'MetricDefinition'], state);
  }
  for (const { origin, definition } of catalog.bindings()) {
    if (!origin || origin.kind === 'MetricDefinition' || origin.kind === 'generated') continue;
    const valid = values.stateOf({ definition }).phase === 'valid';
    count(tallies[origin.kind], { rejected: !definition, active: Boolean(definition), valid });
  }
  return tallies;
}
