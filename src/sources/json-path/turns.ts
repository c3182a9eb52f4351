import { setImmediate as nextTurn } from 'node:timers/promises';
import pLimit from 'p-limit';
import { type Clock, sleep } from '../../support/clock.ts';
import { MetricError } from '../../support/errors.ts';

const COSTLY_MS = 10;
/** Together, costly collections get one part of the event loop's time for this many that they leave to others. */
const REST_PARTS = 3;
const WAS_COSTLY = 'the last document was costly';

export const MAX_WAITING_CHARACTERS = 4 * 2 ** 20;

/** `characters` is the length of the document, which is held while it waits. */
export type TakeTurn = <T>(work: () => T, characters?: number) => Promise<T>;

/**
 * An expression cannot be interrupted, and answers arrive in bursts. So documents are read one for each turn of
 * the event loop, with collections alternating, and those with costly documents in a slower lane of their own.
 */
export function createTurns(clock: Clock): (memory: Map<string, unknown>) => TakeTurn {
  const [everyone, costly] = [pLimit(1), pLimit(1)];
  let restUntil = 0;
  let waitingCharacters = 0;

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
    return async (work, characters = 0) => {
      if (memory.get(WAS_COSTLY) && waitingCharacters + characters > MAX_WAITING_CHARACTERS) {
        const what = 'too many documents that are costly to evaluate are waiting';
        throw new MetricError('LimitExceeded', what, 'simplify the expression, or serve a smaller document');
      }
      waitingCharacters += characters;
      try {
        return await own(() => (memory.get(WAS_COSTLY) ? costly(() => rested(work)) : everyone(() => timed(work))));
      } finally {
        waitingCharacters -= characters;
      }
    };
  };
}
