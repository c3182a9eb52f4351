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
const MAX_TIMED_OUT_KEYS = 10_000;

/**
 * Runs the reads for which a caller waits on a source, without letting a slow source tie up the HPA controller's five
 * workers. Each read has a deadline, and one that timed out before is retried with only a short wait. After several new
 * timeouts in a row the source counts as hung: only one caller at a time then waits for the deadline, until a read ends
 * in time.
 */
export class LiveReads<Result> {
  readonly #options: LiveReadsOptions;
  readonly #inFlight = new Map<string, Promise<Result>>();
  readonly #timedOut = new LRUCache<string, true>({ max: MAX_TIMED_OUT_KEYS });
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
    if (this.#timeoutsInARow < TIMEOUTS_TO_TRIP) return this.#inFlight.get(key) ?? this.#start(key, work);
    // The limit is higher than for retries, so that a healthy read always gets its chance to show that the source
    // works.
    if (this.#awaitingTrial) return this.#inBackground(key, work, 2 * MAX_RETRIES);
    this.#awaitingTrial = true;
    try {
      return await (this.#inFlight.get(key) ?? this.#start(key, work));
    } finally {
      this.#awaitingTrial = false;
    }
  }

  /**
   * Starts the read but does not wait for its deadline. One caller at a time waits a moment, and the others fail at
   * once.
   */
  async #inBackground(
    key: string,
    work: (signal: AbortSignal) => Promise<Result>,
    maxRetries: number,
  ): Promise<Result> {
    if (this.#inFlight.has(key) || this.#retries >= maxRetries) throw this.#timeout();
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
    if (this.#inFlight.size >= MAX_IN_FLIGHT) {
      const what = `${MAX_IN_FLIGHT} reads are already waiting on ${this.#options.source}`;
      throw new MetricError('LimitExceeded', what, 'read fewer at once');
    }
    const attempt = this.#attempt(key, work).finally(() => this.#inFlight.delete(key));
    this.#inFlight.set(key, attempt);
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
