import { LRUCache } from 'lru-cache';
import type { Answer } from '../../api/provider.ts';
import { MetricError } from '../../support/errors.ts';
import { LiveReads, type LiveReadsOptions } from '../../support/live-reads.ts';
import { timeLimit } from '../../support/time-limit.ts';

/** Counted from the start of the call, since the delegate may have measured at any moment after it. */
export const MAX_LATE_AGE_MS = 30_000;
/** Calls beyond this many end at the deadline, so that hung metrics cannot crowd out healthy ones. */
export const MAX_LONG_CALLS = 256;
export const MAX_CACHED_CHARACTERS = 4_000_000;

type Work = (signal: AbortSignal) => Promise<Answer>;

/** Begins to follow a read's scale targets. The function that it returns says whether they are unchanged since then. */
export type RescaleGuard = (startedAt: number) => () => Promise<boolean>;

interface Call {
  startedAt: number;
  answer: Promise<Answer>;
  isSettled: boolean;
}

interface LateAnswer {
  answer: Answer;
  startedAt: number;
  isUnchanged(): Promise<boolean>;
}

/** LiveReads whose calls go on after the reader has given up. The next read gets that answer, once. */
export class LateAnswers {
  readonly #options: LiveReadsOptions;
  readonly #reads: LiveReads<Answer>;
  /** The calls that have outlived their readers, each with the timeout that those were given. */
  readonly #overdue = new Map<string, MetricError>();
  readonly #cache = new LRUCache<string, LateAnswer>({
    maxSize: MAX_CACHED_CHARACTERS,
    sizeCalculation: ({ answer }, key) => key.length + JSON.stringify(answer).length,
  });
  #longCalls = 0;

  constructor(options: LiveReadsOptions) {
    this.#options = options;
    this.#reads = new LiveReads(options);
  }

  async run(key: string, work: Work, guard: RescaleGuard): Promise<Answer> {
    const late = this.#cache.get(key);
    this.#cache.delete(key);
    if (late && this.#isFresh(late) && (await late.isUnchanged()) && this.#isFresh(late)) return late.answer;
    const timeout = this.#overdue.get(key);
    if (timeout) throw timeout;

    let call: Call | undefined;
    try {
      return await this.#reads.run(key, (deadline) => {
        if (this.#longCalls >= MAX_LONG_CALLS) return work(deadline);
        call = this.#start(work);
        return call.answer;
      });
    } catch (error) {
      if (call && !call.isSettled && error instanceof MetricError) void this.#letFinish(key, call, error, guard);
      throw error;
    }
  }

  #isFresh({ startedAt }: LateAnswer): boolean {
    return this.#options.clock.monotonic() - startedAt <= MAX_LATE_AGE_MS;
  }

  #start(work: Work): Call {
    const { clock, deadlineMs } = this.#options;
    const limit = timeLimit(clock, Math.max(MAX_LATE_AGE_MS, deadlineMs));
    this.#longCalls += 1;
    const call: Call = {
      startedAt: clock.monotonic(),
      isSettled: false,
      answer: work(limit.signal).finally(() => {
        limit[Symbol.dispose]();
        this.#longCalls -= 1;
        call.isSettled = true;
      }),
    };
    return call;
  }

  async #letFinish(key: string, { startedAt, answer }: Call, timeout: MetricError, guard: RescaleGuard): Promise<void> {
    this.#overdue.set(key, timeout);
    try {
      const isUnchanged = guard(startedAt);
      this.#cache.set(key, { answer: await answer, startedAt, isUnchanged });
    } catch {
      // A late failure is dropped, so that the next read asks again.
    } finally {
      this.#overdue.delete(key);
    }
  }
}
