import type { Test } from 'tap';
import { MEMORY_CAP_MIB, type Rig, runScenario, type Scenario, startRig } from './trial.ts';

export async function startBriefRig(t: Test): Promise<Rig> {
  const rig = await startRig({ full: false });
  t.teardown(() => rig.stop());
  return rig;
}

/** The scenario itself fails unless the adapter recovers. How soon it does is left to `npm run faults`. */
export async function survives(t: Test, rig: Rig, scenario: Scenario): Promise<void> {
  const { healthy, wrong, peakMiB = 0, recovery } = await runScenario(rig, scenario);
  t.strictSame(wrong, [], 'no value was wrong');
  t.ok(healthy.reads > 0);
  t.strictSame([...healthy.failures], [], `none of ${healthy.reads} reads of healthy metrics failed`);
  t.ok(peakMiB < MEMORY_CAP_MIB, `the peak was ${peakMiB.toFixed(0)} MiB`);
  t.comment(`reads recovered in ${recovery.reads} s`);
}
