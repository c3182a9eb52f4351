import type { Origin } from '../definition.ts';
import { conditionIn } from './status.ts';
import type { World } from './world.ts';

export type Tally = Record<'selected' | 'rejected' | 'active' | 'valid', number>;

function emptyTally(): Tally {
  return { selected: 0, rejected: 0, active: 0, valid: 0 };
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
    const tally = tallies[generated ? 'generated' : 'MetricDefinition'];
    tally[conditionIn(status, 'Reconciled')?.status === 'False' ? 'rejected' : 'selected']++;
    if (conditionIn(status, 'Active')?.status === 'True') tally.active++;
    if (conditionIn(status, 'Valid')?.status === 'True') tally.valid++;
  }
  for (const { origin, definition } of catalog.bindings()) {
    if (!origin || origin.kind === 'MetricDefinition' || origin.kind === 'generated') continue;
    const tally = tallies[origin.kind];
    tally[definition ? 'selected' : 'rejected']++;
    if (definition) tally.active++;
    if (definition && values.stateOf({ definition }).phase === 'valid') tally.valid++;
  }
  return tallies;
}
