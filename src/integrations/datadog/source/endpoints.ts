import { LRUCache } from 'lru-cache';
import type { CollectorServices } from '../../../collectors/collector.ts';
import type { Backend } from '../../../net/backend.ts';
import { jsonIn, statusError } from '../../../net/failures.ts';
import { backoffMs } from '../../../support/backoff.ts';
import { sleep } from '../../../support/clock.ts';
import { formatDuration } from '../../../support/duration.ts';
import { asMetricError, MetricError } from '../../../support/errors.ts';
import { timeLimit } from '../../../support/time-limit.ts';
import { Quota } from './quota.ts';
import { type Outcome, readAnswer, rejectedQuery } from './series.ts';

/** This is shorter than a collection's timeout, so that a hung endpoint leaves time for the next. */
export const ATTEMPT_MS = 8000;
const MAX_PACING_WAIT_MS = 2000;
const SKIP = { firstMs: 60_000, maxMs: 1_800_000 };

export interface Call {
  /** In failover order, each with its own keys. */
  backends: readonly Backend[];
  windowMs: number;
  signal: AbortSignal;
}

interface Health {
  quota: Quota;
  failures: number;
  skippedUntil: number;
}

/** Whether some query of the request is to blame, so that another endpoint would fail it as well. */
export function blamesQuery({ reason }: MetricError): boolean {
  return reason === 'QueryRejected' || reason === 'LimitExceeded';
}

function rateLimited(backend: Backend, waitMs: number): MetricError {
  return new MetricError(
    'RateLimited',
    `${backend.name} is rate limited by Datadog for another ${formatDuration(waitMs)}`,
    'raise interval, or ask Datadog for a higher query quota',
    waitMs,
  );
}

/** Sends one request to the first endpoint that answers it, within each one's quota. */
export class Endpoints {
  readonly #services: CollectorServices;
  readonly #health = new LRUCache<string, Health>({ max: 1000 });

  constructor(services: CollectorServices) {
    this.#services = services;
  }

  async ask(queries: readonly string[], call: Call): Promise<Outcome[]> {
    const now = this.#services.clock.monotonic();
    const isSkipped = (backend: Backend): number => Number(this.#getHealth(backend).skippedUntil > now);
    const failures = new Map<Backend, MetricError>();
    for (const backend of call.backends.toSorted((a, b) => isSkipped(a) - isSkipped(b))) {
      try {
        const outcomes = await this.#attempt(backend, queries, call);
        Object.assign(this.#getHealth(backend), { failures: 0, skippedUntil: 0 });
        return outcomes;
      } catch (error) {
        if (!(error instanceof MetricError) || blamesQuery(error) || call.signal.aborted) throw error;
        failures.set(backend, error);
        if (error.reason !== 'RateLimited') this.#skip(backend);
      }
    }
    throw asMetricError(call.backends[0] && failures.get(call.backends[0]));
  }

  #getHealth({ fingerprint }: Backend): Health {
    const health = this.#health.get(fingerprint) ?? {
      quota: new Quota(this.#services.clock),
      failures: 0,
      skippedUntil: 0,
    };
    this.#health.set(fingerprint, health);
    return health;
  }

  #skip(backend: Backend): void {
    const health = this.#getHealth(backend);
    health.failures += 1;
    health.skippedUntil = this.#services.clock.monotonic() + backoffMs(health.failures, SKIP);
  }

  async #attempt(backend: Backend, queries: readonly string[], { windowMs, signal }: Call): Promise<Outcome[]> {
    const { clock, http } = this.#services;
    const { quota } = this.#getHealth(backend);
    for (let waitMs = quota.take(); waitMs > 0; waitMs = quota.take()) {
      if (waitMs > MAX_PACING_WAIT_MS || signal.aborted) throw rateLimited(backend, waitMs);
      await sleep(clock, waitMs, signal);
    }
    const to = Math.floor(clock.now() / 1000);
    using limit = timeLimit(clock, ATTEMPT_MS, signal);
    const response = await http.request({
      backend,
      path: '/api/v1/query',
      query: new URLSearchParams({
        from: String(to - Math.ceil(windowMs / 1000)),
        to: String(to),
        query: queries.join(','),
      }),
      headers: { accept: 'application/json' },
      signal: limit.signal,
    });
    quota.observe(response.status, response.headers);
    if (response.status === 429) throw rateLimited(backend, quota.take());
    if ([400, 413, 414, 422].includes(response.status)) throw rejectedQuery();
    if (response.status !== 200) throw endpointFault(statusError(response, backend.name));
    return readAnswer(jsonIn(response, backend.name), queries.length);
  }
}

/** Any other status, such as a 404 or a 500, says nothing about the queries, so it must not split the batch. */
function endpointFault(error: MetricError): MetricError {
  return blamesQuery(error) ? new MetricError('BadResponse', error.what, error.fix) : error;
}
