import { LRUCache } from 'lru-cache';
import { type Clock, within } from './clock.ts';
import { formatDuration } from './duration.ts';
import { MetricError } from './errors.ts';

export interface LiveReadsOptions {
  clock: Clock;
  /** What messages call the other end. */
  source: string;
  deadlineMs: number;
  /** The `fix` clause of a timeout. */
  fix: string;
}

const TIMEOUTS_TO_TRIP = 3;
export const RETRY_WAIT_MS = 200;
export const MAX_IN_FLIGHT = 256;

const MAX_RETRIES = 16;
const MAX_REMEMBERED = 10_000;

/**
 * Reads that make a caller wait on a source, kept from tying up the HPA controller's five workers. Each has a
 * deadline. One that timed out before is retried with hardly any wait. After several new timeouts in a row the source
 * counts as hung, and only one read at a time waits for the deadline, until any succeeds.
 */
export class LiveReads<Result> {
  readonly #options: LiveReadsOptions;
  readonly #underWay = new Map<string, Promise<Result>>();
  readonly #timedOut = new LRUCache<string, true>({ max: MAX_REMEMBERED });
  #timeoutsInARow = 0;
  #retries = 0;
  #awaitingRetry = false;
  #awaitingTrial = false;

  constructor(options: LiveReadsOptions) {
    this.#options = options;
  }

  /** Reads with equal keys share one call. */
  async run(key: string, work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    if (this.#timedOut.has(key)) return this.#inBackground(key, work, MAX_RETRIES);
    if (this.#timeoutsInARow < TIMEOUTS_TO_TRIP) return this.#underWay.get(key) ?? this.#start(key, work);
    // With room beyond the retries', so that a healthy read is sure to show that the source is not hung.
    if (this.#awaitingTrial) return this.#inBackground(key, work, 2 * MAX_RETRIES);
    this.#awaitingTrial = true;
    try {
      return await (this.#underWay.get(key) ?? this.#start(key, work));
    } finally {
      this.#awaitingTrial = false;
    }
  }

  /** Fails at once, or for one caller at a time after a moment, while the read goes on to find out. */
  async #inBackground(key: string, work: (signal: AbortSignal) => Promise<Result>, most: number): Promise<Result> {
    if (this.#underWay.has(key) || this.#retries >= most) throw this.#timeout();
    const attempt = this.#start(key, work);
    this.#retries += 1;
    attempt.finally(() => (this.#retries -= 1)).catch(() => {});
    if (this.#awaitingRetry) throw this.#timeout();
    this.#awaitingRetry = true;
    try {
      const result = await within(this.#options.clock, RETRY_WAIT_MS, attempt);
      if (result === undefined) throw this.#timeout();
      return result;
    } finally {
      this.#awaitingRetry = false;
    }
  }

  #start(key: string, work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    if (this.#underWay.size >= MAX_IN_FLIGHT) {
      const what = `${MAX_IN_FLIGHT} reads are already waiting on ${this.#options.source}`;
      throw new MetricError('LimitExceeded', what, 'read fewer at once');
    }
    const attempt = this.#attempt(key, work).finally(() => this.#underWay.delete(key));
    this.#underWay.set(key, attempt);
    return attempt;
  }

  async #attempt(key: string, work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    const { clock, deadlineMs } = this.#options;
    const controller = new AbortController();
    const outcome = work(controller.signal);
    const [settled] = (await within(clock, deadlineMs, Promise.allSettled([outcome]))) ?? [];
    if (settled) {
      this.#timedOut.delete(key);
      this.#timeoutsInARow = 0;
      return outcome;
    }
    if (!this.#timedOut.has(key)) this.#timeoutsInARow += 1;
    this.#timedOut.set(key, true);
    controller.abort(this.#timeout());
    throw this.#timeout();
  }

  #timeout(): MetricError {
    const { source, deadlineMs, fix } = this.#options;
    return new MetricError('SourceTimeout', `${source} is not answering within ${formatDuration(deadlineMs)}`, fix);
  }
}
