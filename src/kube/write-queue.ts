import { type BackoffPolicy, backoffMs } from '../support/backoff.ts';
import { type Cancel, type Clock, sleep } from '../support/clock.ts';
import { errorMessage } from '../support/errors.ts';
import type { Logger } from '../support/logger.ts';
import { KubeError } from './client.ts';
import type { Leadership } from './writers.ts';

const RETRY: BackoffPolicy = { firstMs: 500, maxMs: 30_000 };
const MAX_RETRY_AFTER_MS = 60_000;
const WARNING_GAP_MS = 60_000;
/** A retry of the same request cannot succeed after these codes. */
const FINAL_CODES = new Set([400, 404, 405, 413, 422]);

export interface WriteQueueOptions {
  clock: Clock;
  logger: Logger;
  leadership: Leadership;
  writesPerSecond: number;
}

/** Returns undefined, at no cost to the budget, when there turns out to be nothing to write. */
export type Write = () => Promise<unknown> | undefined;

interface Job {
  write: Write;
  urgent: boolean;
  failures: number;
}

/** Sends the leader's writes one at a time, under a rate limit. Losing the Lease empties the queue. */
export class WriteQueue {
  readonly #options: WriteQueueOptions;
  readonly #what: string;
  readonly #urgent = new Map<string, Job>();
  readonly #routine = new Map<string, Job>();
  readonly #retries = new Map<string, { job: Job; cancel: Cancel }>();
  readonly #stopping = new AbortController();
  readonly #unsubscribe: Cancel;
  #draining = false;
  #warnedAt = Number.NEGATIVE_INFINITY;

  /** `what` names the writes in the log, such as "status". */
  constructor(what: string, options: WriteQueueOptions) {
    this.#what = what;
    this.#options = options;
    this.#unsubscribe = options.leadership.subscribe(() => {
      if (!this.#mayWrite()) this.#clear();
    });
  }

  get size(): number {
    return this.#urgent.size + this.#routine.size + this.#retries.size;
  }

  /** Replaces a write that waits under the same key, keeping its place, its urgency and its backoff. */
  add(key: string, write: Write, urgent = false): void {
    if (!this.#mayWrite()) return;
    const retry = this.#retries.get(key);
    if (retry) Object.assign(retry.job, { write, urgent: urgent || retry.job.urgent });
    else this.#enqueue(key, { write, urgent: urgent || this.#urgent.has(key), failures: 0 });
  }

  stop(): void {
    this.#stopping.abort();
    this.#unsubscribe();
    this.#clear();
  }

  #mayWrite(): boolean {
    return !this.#stopping.signal.aborted && this.#options.leadership.isLeader();
  }

  #clear(): void {
    for (const { cancel } of this.#retries.values()) cancel();
    for (const jobs of [this.#urgent, this.#routine, this.#retries]) jobs.clear();
  }

  #enqueue(key: string, job: Job): void {
    if (job.urgent) this.#routine.delete(key);
    (job.urgent ? this.#urgent : this.#routine).set(key, job);
    if (this.#draining) return;
    this.#draining = true;
    queueMicrotask(() => void this.#drain());
  }

  async #drain(): Promise<void> {
    const { clock, writesPerSecond } = this.#options;
    while (this.#mayWrite()) {
      const jobs = this.#urgent.size > 0 ? this.#urgent : this.#routine;
      const next = jobs.entries().next().value;
      if (!next) break;
      jobs.delete(next[0]);
      const startedAt = clock.monotonic();
      const pauseMs = await this.#attempt(...next);
      if (pauseMs === undefined) continue;
      const budgetMs = startedAt + 1000 / writesPerSecond - clock.monotonic();
      await sleep(clock, Math.max(budgetMs, pauseMs), this.#stopping.signal);
    }
    this.#draining = false;
  }

  /** Sends one write. Resolves with the pause that the server asks for, or undefined if nothing was sent. */
  async #attempt(key: string, job: Job): Promise<number | undefined> {
    try {
      const sending = job.write();
      if (!sending) return undefined;
      await sending;
      return 0;
    } catch (error) {
      this.#log(key, error);
      if (!(error instanceof KubeError) || FINAL_CODES.has(error.code)) return 0;
      this.#retryLater(key, job);
      return Math.min(error.retryAfterMs ?? 0, MAX_RETRY_AFTER_MS);
    }
  }

  #retryLater(key: string, job: Job): void {
    if (!this.#mayWrite() || this.#urgent.has(key) || this.#routine.has(key)) return;
    const cancel = this.#options.clock.after(backoffMs(++job.failures, RETRY), () => {
      this.#retries.delete(key);
      this.#enqueue(key, job);
    });
    this.#retries.set(key, { job, cancel });
  }

  #log(key: string, error: unknown): void {
    const { clock, logger } = this.#options;
    const lostRace = error instanceof KubeError && (error.code === 404 || error.code === 409);
    const quiet = lostRace || clock.monotonic() - this.#warnedAt < WARNING_GAP_MS;
    if (!quiet) this.#warnedAt = clock.monotonic();
    logger[quiet ? 'debug' : 'warn']({ object: key, error: errorMessage(error) }, `could not write ${this.#what}`);
  }
}
