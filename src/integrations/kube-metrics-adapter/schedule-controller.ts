import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Catalog } from '../../definitions/catalog.ts';
import { Adjuster, type AdjusterOptions } from '../../scaling/schedule-adjustment.ts';
import { type Cancel, sleep } from '../../support/clock.ts';
import type { WatchedSchedules } from './scaling-schedule.ts';
import { reportOn, type ScheduleStatusOptions } from './schedule-status.ts';

export interface ControllerOptions extends AdjusterOptions, ScheduleStatusOptions {
  catalog: Pick<Catalog, 'autoscalers' | 'getProblem' | 'getResolution'>;
  kinds: readonly WatchedSchedules[];
  adjusts: boolean;
}

export const PERIOD_MS = 5000;
const SLICE_MS = 10;

/** On the leader, keeps schedules' status up to date and makes their adjustments. */
export function startScheduleController(options: ControllerOptions): Cancel {
  const { catalog, clock, kinds, leadership, logger } = options;
  const adjuster = new Adjuster(options);
  const stopping = new AbortController();
  const leads = (): boolean => !stopping.signal.aborted && leadership.isLeader();

  function* chores(): Iterable<Promise<void> | void> {
    for (const kind of kinds) for (const schedule of kind.watch.all()) yield reportOn(kind, schedule, options);
    if (options.adjusts) for (const { autoscaler } of catalog.autoscalers()) yield adjuster.adjust(autoscaler);
  }

  async function round(): Promise<void> {
    let sliceEnd = clock.monotonic() + SLICE_MS;
    for (const chore of chores()) {
      await chore;
      if (clock.monotonic() > sliceEnd) sliceEnd = await nextTurn(clock.monotonic() + SLICE_MS);
      if (!leads()) return;
    }
  }

  void (async () => {
    while (!stopping.signal.aborted) {
      await sleep(clock, PERIOD_MS, stopping.signal);
      if (leads())
        await round().catch((error: unknown) => logger.error({ err: error }, 'a round over the schedules failed'));
    }
  })();
  return () => stopping.abort();
}
