import { LRUCache } from 'lru-cache';
import type { Backend } from '../net/backend.ts';
import type { Clock } from '../support/clock.ts';
import type { MetricError } from '../support/errors.ts';

interface BreakerState {
  /** The collections that have found it down since anything last got an answer. */
  witnesses: Set<string>;
  nextProbeAt: number;
  pause?: { until: number; error: MetricError };
}

const WITNESSES_TO_TRIP = 5;
const PROBE_EVERY_MS = 1000;
const USUAL_PAUSE_MS = 5000;
const MAX_PAUSE_MS = 3_600_000;

export function isOutage({ reason }: MetricError): boolean {
  return reason === 'SourceUnreachable' || reason === 'SourceTimeout';
}

/**
 * Spares a backend that is down or has asked for a pause. A tripped breaker holds back only the collections that are
 * already failing, so hung queries, however many, never cost a healthy one its turn.
 */
export class Breakers {
  readonly #clock: Clock;
  // By fingerprint: a 429 for one tenant's headers says nothing about another's.
  readonly #troubles = new LRUCache<string, BreakerState>({ max: 4096 });

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** The backend's `Retry-After`, while it lasts. */
  getPause(backend: Backend): BreakerState['pause'] {
    const pause = this.#troubles.get(backend.fingerprint)?.pause;
    return pause && pause.until > this.#clock.monotonic() ? pause : undefined;
  }

  /** For a collection that is failing: whether it may try now, and otherwise when to ask again. */
  admitRetry(backend: Backend): true | number {
    const trouble = this.#troubles.get(backend.fingerprint);
    const now = this.#clock.monotonic();
    if (!trouble || trouble.witnesses.size < WITNESSES_TO_TRIP) return true;
    if (trouble.nextProbeAt > now) return now + PROBE_EVERY_MS * (1 + Math.random());
    trouble.nextProbeAt = now + PROBE_EVERY_MS;
    return true;
  }

  report(backend: Backend, witness: string, error: MetricError | undefined): void {
    const known = this.#troubles.get(backend.fingerprint);
    const pauses = error?.reason === 'RateLimited' || error?.retryAfterMs !== undefined;
    if (!error || !(pauses || isOutage(error))) {
      known?.witnesses.clear();
      return;
    }
    const trouble = known ?? { witnesses: new Set<string>(), nextProbeAt: 0 };
    this.#troubles.set(backend.fingerprint, trouble);
    if (pauses)
      trouble.pause = {
        error,
        until: this.#clock.monotonic() + Math.min(error.retryAfterMs ?? USUAL_PAUSE_MS, MAX_PAUSE_MS),
      };
    else if (trouble.witnesses.size < WITNESSES_TO_TRIP) trouble.witnesses.add(witness);
  }
}
