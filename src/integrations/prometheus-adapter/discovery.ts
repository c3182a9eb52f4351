import type { RestMapper } from '../../kube/client.ts';
import type { Backend } from '../../net/backend.ts';
import type { HttpClient } from '../../net/http.ts';
import { backoffMs } from '../../support/backoff.ts';
import { type Clock, sleep } from '../../support/clock.ts';
import { errorMessage, MetricError } from '../../support/errors.ts';
import type { Logger } from '../../support/logger.ts';
import { timeLimit } from '../../support/time-limit.ts';
import { discoverOffers } from './offers.ts';
import type { Rule } from './rule.ts';
import { type Discovered, RuleIndex } from './rule-index.ts';
import { listSeriesNames, type SeriesNames } from './series.ts';

export interface DiscoveryOptions {
  backend: Backend;
  http: HttpClient;
  mapper: RestMapper;
  clock: Clock;
  logger: Logger;
  relistMs: number;
  /** How far back a series may have had its last sample. */
  maxAgeMs: number;
  onChange(): void;
}

const LIST_TIMEOUT_MS = 120_000;
const RETRY = { firstMs: 1000, maxMs: 8000 };

function asProblem(error: unknown): MetricError {
  if (error instanceof MetricError) return error;
  return new MetricError('NotReady', "the cluster's resources cannot be looked up", 'check the API server');
}

/** Lists the rules' series periodically. If a request fails, its previous result is kept. */
export class RuleDiscovery {
  index = new RuleIndex([]);
  /** Resolves once the current rules' series have been asked for. */
  tried: Promise<unknown> = Promise.resolve();
  readonly #options: DiscoveryOptions;
  readonly #series = new Map<string, SeriesNames>();
  #run: AbortController | undefined;

  constructor(options: DiscoveryOptions) {
    this.#options = options;
  }

  /** Earlier rules go on serving until these have been tried. */
  use(rules: readonly Rule[]): void {
    const discovered: Discovered[] = rules.map((rule) => ({ rule }));
    if (!this.#run) this.index = this.#indexFor(discovered);
    this.#run?.abort();
    this.#run = new AbortController();
    for (const query of this.#series.keys()) {
      if (!rules.some(({ seriesQuery }) => seriesQuery === query)) this.#series.delete(query);
    }
    const first = this.#relist(discovered, discovered, this.#run.signal);
    this.tried = first;
    void this.#keepListing(first, this.#run.signal);
  }

  stop(): void {
    this.#run?.abort();
  }

  #indexFor(discovered: readonly Discovered[]): RuleIndex {
    return new RuleIndex(discovered, this.#options.backend.prometheus?.utf8Names);
  }

  async #keepListing(first: Promise<Discovered[]>, signal: AbortSignal): Promise<void> {
    const { clock, relistMs } = this.#options;
    let all = await first;
    let dueAt = clock.monotonic() + relistMs;
    for (let failures = 1; !signal.aborted; failures++) {
      const failed = all.filter(({ problem }) => problem);
      if (failed.length === 0) failures = 0;
      const restMs = dueAt - clock.monotonic();
      const waitMs = failures === 0 ? restMs : Math.min(backoffMs(failures, RETRY), restMs);
      await sleep(clock, waitMs, signal);
      if (waitMs === restMs) dueAt = clock.monotonic() + relistMs;
      if (!signal.aborted) all = await this.#relist(all, waitMs === restMs ? all : failed, signal);
    }
  }

  async #relist(all: Discovered[], due: Discovered[], signal: AbortSignal): Promise<Discovered[]> {
    const queries = new Set(due.map(({ rule }) => rule.seriesQuery));
    const lists = new Map([...queries].map((query) => [query, this.#list(query, signal)]));
    const next = await Promise.all(
      all.map(async (entry) => {
        const listed = lists.get(entry.rule.seriesQuery);
        return listed ? this.#renew(entry, await listed, signal) : entry;
      }),
    );
    if (signal.aborted) return next;
    this.index = this.#indexFor(next);
    // Another failure of the same kind changes nothing, and resolving every autoscaler again is not free.
    const isNews = ({ problem, offers }: Discovered, at: number): boolean =>
      !problem || !offers !== !all[at]?.offers || problem.message !== all[at]?.problem?.message;
    if (next.some((entry, at) => entry !== all[at] && isNews(entry, at))) this.#options.onChange();
    return next;
  }

  async #renew(entry: Discovered, listProblem: MetricError | undefined, signal: AbortSignal): Promise<Discovered> {
    const { rule } = entry;
    const series = this.#series.get(rule.seriesQuery);
    let { offers } = entry;
    let problem = listProblem;
    try {
      if (series && !(problem && offers)) offers = await discoverOffers(rule, series, this.#options.mapper);
    } catch (error) {
      this.#options.logger.debug({ rule: rule.name, error: errorMessage(error) }, 'cannot map labels to resources');
      problem ??= asProblem(error);
    }
    if (problem && problem.message !== entry.problem?.message && !signal.aborted) {
      this.#options.logger.warn({ rule: rule.name, error: problem.message }, "cannot list a rule's series");
    }
    return { rule, offers, problem };
  }

  async #list(match: string, stop: AbortSignal): Promise<MetricError | undefined> {
    const { http, backend, clock, maxAgeMs } = this.#options;
    using limit = timeLimit(clock, LIST_TIMEOUT_MS, stop);
    const { signal } = limit;
    try {
      this.#series.set(match, await listSeriesNames(http, { match, start: clock.now() - maxAgeMs, backend, signal }));
      return undefined;
    } catch (error) {
      return asProblem(error);
    }
  }
}
