import { LRUCache } from 'lru-cache';
import { backoffMs } from '../../../support/backoff.ts';
import type { Clock } from '../../../support/clock.ts';
import { MetricError } from '../../../support/errors.ts';
import { fingerprint } from '../../../support/fingerprint.ts';
import { blamesQuery, type Call, type Endpoints } from './endpoints.ts';
import { chunkQueries, MAX_QUERIES } from './query.ts';
import type { Outcome } from './series.ts';

const RETRY = { firstMs: 60_000, maxMs: 1_800_000 };
/** After two timeouts, a slow query has gone from a full batch to a request of its own. */
const SHRINK_FACTOR = 6;

/** A query that has spoiled a request, or was in one that timed out. It is forgotten once it works. */
interface Suspect {
  /** The most queries that a request with this one may hold. */
  company: number;
  rejection?: { error: MetricError; count: number; until: number };
}

type Outcomes = Map<string, Outcome>;

/** Shares requests among queries, and keeps those that fail them away from the rest. */
export class Batcher {
  readonly #endpoints: Endpoints;
  readonly #clock: Clock;
  readonly #suspects = new LRUCache<string, Suspect>({ max: 10_000 });

  constructor(endpoints: Endpoints, clock: Clock) {
    this.#endpoints = endpoints;
    this.#clock = clock;
  }

  /** An outcome for each distinct query. */
  async run(queries: readonly string[], call: Call): Promise<Outcomes> {
    const outcomes: Outcomes = new Map();
    const due = [...new Set(queries)].filter((query) => {
      const rejection = this.#suspects.get(queryKey(query, call))?.rejection;
      // Every call spends the whole organization's quota, so a known rejection is repeated from memory.
      if (rejection && rejection.until > this.#clock.monotonic()) outcomes.set(query, rejection.error);
      return !outcomes.has(query);
    });
    const groups = Map.groupBy(due, (query) => this.#suspects.get(queryKey(query, call))?.company ?? MAX_QUERIES);
    // Healthy queries go first, so that failing ones cannot use up the quota.
    const chunks = [...groups].sort(([a], [b]) => b - a).flatMap(([company, group]) => chunkQueries(group, company));
    await Promise.all(chunks.map((chunk) => this.#send(chunk, call, outcomes)));
    return outcomes;
  }

  async #send(chunk: readonly string[], call: Call, outcomes: Outcomes): Promise<void> {
    try {
      for (const [index, outcome] of (await this.#endpoints.ask(chunk, call)).entries()) {
        const query = chunk[index] ?? '';
        outcomes.set(query, outcome);
        this.#suspects.delete(queryKey(query, call));
      }
    } catch (error) {
      if (!(error instanceof MetricError)) throw error;
      if (blamesQuery(error) && chunk.length > 1) {
        const middle = Math.ceil(chunk.length / 2);
        const halves = [chunk.slice(0, middle), chunk.slice(middle)];
        // If the quota runs out part of the way, the next round continues from here.
        for (const query of chunk) this.#suspects.set(queryKey(query, call), { company: middle });
        await Promise.all(halves.map((half) => this.#send(half, call, outcomes)));
        return;
      }
      for (const query of chunk) {
        outcomes.set(query, error);
        this.#remember(queryKey(query, call), error, chunk.length);
      }
    }
  }

  #remember(key: string, error: MetricError, chunkSize: number): void {
    if (blamesQuery(error)) {
      const count = (this.#suspects.get(key)?.rejection?.count ?? 0) + 1;
      const until = this.#clock.monotonic() + backoffMs(count, RETRY);
      this.#suspects.set(key, { company: 1, rejection: { error, count, until } });
    } else if (error.reason === 'SourceTimeout') {
      this.#suspects.set(key, { company: Math.ceil(chunkSize / SHRINK_FACTOR) });
    }
  }
}

function queryKey(query: string, { backends, windowMs }: Call): string {
  return fingerprint([backends[0]?.fingerprint, windowMs, query]);
}
