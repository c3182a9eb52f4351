import type { IncomingHttpHeaders } from 'node:http';
import type { Clock } from '../../../support/clock.ts';
import { parseNumber } from '../../../support/numbers.ts';

const MAX_PERIOD_MS = 3_600_000;
const DEFAULT_PAUSE_MS = 30_000;
/** The share of the remaining calls that may go out back to back. */
const BURST_SHARE = 0.25;

function header(headers: IncomingHttpHeaders, name: string): number | undefined {
  const value = parseNumber(String(headers[name] ?? '')) ?? Number.NaN;
  return Number.isFinite(value) && value >= 0 ? value : undefined;
}

/** Spreads the calls that Datadog says are left over the time until it grants more, so values never stop at once. */
export class Quota {
  readonly #clock: Clock;
  #remaining = 0;
  #resetAt = Number.NEGATIVE_INFINITY;
  #tokens = 0;
  #refilledAt = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get #burst(): number {
    return Math.max(1, this.#remaining * BURST_SHARE);
  }

  /** Takes a call and returns 0, or returns how long until there is one. */
  take(): number {
    const now = this.#clock.monotonic();
    const leftMs = this.#resetAt - now;
    if (leftMs <= 0) return 0;
    if (this.#remaining < 1) return leftMs;
    const perMs = this.#remaining / (this.#resetAt - this.#refilledAt);
    this.#tokens = Math.min(this.#tokens + (now - this.#refilledAt) * perMs, this.#burst);
    this.#refilledAt = now;
    if (this.#tokens < 1) return Math.ceil((1 - this.#tokens) / perMs);
    this.#tokens -= 1;
    this.#remaining -= 1;
    return 0;
  }

  observe(status: number, headers: IncomingHttpHeaders): void {
    const resetSeconds = header(headers, 'x-ratelimit-reset');
    if (status === 429) {
      const seconds = Math.max(header(headers, 'retry-after') ?? 0, resetSeconds ?? 0);
      this.#set(0, seconds * 1000 || DEFAULT_PAUSE_MS);
      return;
    }
    const remaining = header(headers, 'x-ratelimit-remaining');
    if (remaining !== undefined && resetSeconds !== undefined) this.#set(remaining, resetSeconds * 1000);
  }

  #set(remaining: number, leftMs: number): void {
    const now = this.#clock.monotonic();
    const isNewPeriod = now >= this.#resetAt;
    this.#remaining = remaining;
    this.#resetAt = now + Math.min(leftMs, MAX_PERIOD_MS);
    if (!isNewPeriod) return;
    this.#tokens = this.#burst;
    this.#refilledAt = now;
  }
}
