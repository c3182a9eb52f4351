import { setImmediate as nextTurn } from 'node:timers/promises';
import pLimit from 'p-limit';
import { type Clock, sleep } from '../../support/clock.ts';

const COSTLY_MS = 10;
/** Together, costly collections get one part of the event loop's time for this many that they leave to others. */
const REST_PARTS = 3;
const WAS_COSTLY = 'the last document was costly';

export type TakeTurn = <T>(work: () => T) => Promise<T>;

/**
 * Parsing a document cannot be interrupted, and answers arrive in bursts. So documents are read one for each turn of
 * the event loop, with collections alternating, and those with costly documents in a slower lane of their own.
 */
export function createTurns(clock: Clock): (memory: Map<string, unknown>) => TakeTurn {
  const [everyone, costly] = [pLimit(1), pLimit(1)];
  let restUntil = 0;

  return (memory) => {
    const own = pLimit(1);
    const timed = async <T>(work: () => T): Promise<T> => {
      await nextTurn();
      const start = clock.monotonic();
      try {
        return work();
      } finally {
        const tookMs = clock.monotonic() - start;
        memory.set(WAS_COSTLY, tookMs > COSTLY_MS);
        if (tookMs > COSTLY_MS) restUntil = start + tookMs * (1 + REST_PARTS);
      }
    };
    const rested = async <T>(work: () => T): Promise<T> => {
      if (restUntil > clock.monotonic()) await sleep(clock, restUntil - clock.monotonic());
      return everyone(() => timed(work));
    };
    return (work) => own(() => (memory.get(WAS_COSTLY) ? costly(() => rested(work)) : everyone(() => timed(work))));
  };
}
