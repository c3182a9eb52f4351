import { LRUCache } from 'lru-cache';
import type { Clock } from '../support/clock.ts';
import type { Logger } from '../support/logger.ts';
import type { Authorizer } from './auth/authorizer.ts';
import type { Caller } from './auth/caller.ts';
import { Encoder, encodeDetails } from './encoding.ts';
import type { Api, ApiGroup } from './groups.ts';
import type { MetricRequest, MetricsProvider } from './provider.ts';
import { isExpected, type JsonResponse, toStatusResponse } from './status.ts';
import { parseTarget, type Target } from './target.ts';

export interface ReadsOptions {
  provider: MetricsProvider;
  authorizer: Authorizer;
  groups: readonly ApiGroup[];
  clock: Clock;
  logger: Logger;
  onRead(api: Api, code: number, seconds: number): void;
}

type Via = string | string[] | undefined;

// Room for 20,000 URLs of 300 characters, and for fewer of the long ones, whose selectors weigh more.
const URL_OVERHEAD = 200;
const URL_BUDGET = 20_000 * (300 + URL_OVERHEAD);
const MAX_KEPT_URL_LENGTH = 2048;

function requestFor(target: Target, caller: Caller, via: Via): MetricRequest {
  // A delegated read may be the controller's, so it is never given a listing.
  if (via) return { ...target.request, via: String(via).split(/\s*,\s*/, 32) };
  if (caller.isController) return target.request;
  target.listing ??= { ...target.request, fromController: false };
  return target.listing;
}

/** Turns an authenticated caller's URL into a response. Nothing here throws or rejects. */
export class Reads {
  readonly #options: ReadsOptions;
  readonly #targets = new LRUCache<string, Target>({
    maxSize: URL_BUDGET,
    maxEntrySize: MAX_KEPT_URL_LENGTH + URL_OVERHEAD,
    sizeCalculation: (_target, url) => url.length + URL_OVERHEAD,
  });
  readonly #encoder = new Encoder();

  constructor(options: ReadsOptions) {
    this.#options = options;
  }

  /** Undefined unless the URL has been read before and the caller is known to be allowed. */
  known(url: string, caller: Caller, via: Via): JsonResponse | Promise<JsonResponse> | undefined {
    const target = this.#targets.get(url);
    const startedAt = this.#options.clock.monotonic();
    if (!target || !this.#options.authorizer.isKnownToAllow(caller, target, startedAt)) return undefined;
    return this.#answer(target, requestFor(target, caller, via), startedAt);
  }

  async read(url: string, caller: Caller, via: Via): Promise<JsonResponse> {
    const { authorizer, groups, clock } = this.#options;
    const startedAt = clock.monotonic();
    let target = this.#targets.get(url);
    try {
      target ??= parseTarget(url, groups);
      await authorizer.authorize(caller, target);
    } catch (error) {
      return target ? this.#count(target, this.#failure(error), startedAt) : this.#failure(error);
    }
    this.#targets.set(url, target);
    return this.#answer(target, requestFor(target, caller, via), startedAt);
  }

  #answer(target: Target, request: MetricRequest, startedAt: number): JsonResponse | Promise<JsonResponse> {
    if (target.explain) return this.#explain(request);
    try {
      const answer = this.#options.provider.read(request);
      if (!(answer instanceof Promise)) return this.#count(target, this.#encoder.encode(target, answer), startedAt);
      return answer
        .then((late) => this.#encoder.encode(target, late))
        .catch((error: unknown) => this.#failure(error))
        .then((response) => this.#count(target, response, startedAt));
    } catch (error) {
      return this.#count(target, this.#failure(error), startedAt);
    }
  }

  async #explain(request: MetricRequest): Promise<JsonResponse> {
    try {
      return { code: 200, body: encodeDetails(await this.#options.provider.explain(request)) };
    } catch (error) {
      return this.#failure(error);
    }
  }

  #failure(error: unknown): JsonResponse {
    if (!isExpected(error)) this.#options.logger.error({ err: error }, 'a read failed unexpectedly');
    return toStatusResponse(error);
  }

  #count(target: Target, response: JsonResponse, startedAt: number): JsonResponse {
    this.#options.onRead(target.group.api, response.code, (this.#options.clock.monotonic() - startedAt) / 1000);
    return response;
  }
}
