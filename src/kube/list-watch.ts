import { type BackoffPolicy, backoffMs } from '../support/backoff.ts';
import { type Cancel, type Clock, sleep } from '../support/clock.ts';
import { errorMessage } from '../support/errors.ts';
import type { Logger } from '../support/logger.ts';
import {
  hasCode,
  type KubeClient,
  KubeError,
  type KubeRequest,
  type MetadataKind,
  metadataOnlyAs,
  qualifiedName,
  resourcePath,
  toApiVersion,
} from './client.ts';
import { type StreamRequest, statusError } from './http-client.ts';
import type { Json, KubeObject, V1APIResourceList, V1ListMeta } from './objects.ts';
import type { WatchedResource, WatchState } from './watch.ts';

const PAGE_SIZE = 200;
const RETRY: BackoffPolicy = { firstMs: 250, maxMs: 4000 };
const FORBIDDEN_RETRY: BackoffPolicy = { firstMs: 500, maxMs: 20_000 };
const MAX_RETRY_AFTER_MS = 60_000;
const ABSENT_POLL_MS = 3000;
/** An API server that is starting can deny a CRD that it has, so one 404 does not empty a cache. */
const ABSENT_CONFIRMATIONS = 3;
const CONFIRMATION_MS = 1000;
/** Bookmarks come each minute, so a longer silence is a dead connection. */
const SILENCE_MS = 75_000;
/** A refusal such as 410 arrives just after the 200, so a watch has to last this long to count as working. */
const STEADY_MS = 500;

export interface Sink {
  beginList(): void;
  /** Removes what has not been put since `beginList`. Only a complete list gets here. */
  endList(): void;
  put(object: KubeObject): void;
  remove(object: KubeObject): void;
  stateChanged(): void;
}

interface Services {
  client: KubeClient;
  clock: Clock;
  logger: Logger;
  onRequest?(resource: string, verb: Verb, ok: boolean): void;
}

interface Scope {
  resource: WatchedResource;
  namespace: string | undefined;
  labelSelector?: string;
  fieldSelector?: string;
  metadataOnly?: boolean;
}

type Verb = 'list' | 'watch';

interface Page {
  metadata: Json<V1ListMeta, { resourceVersion: string }>;
  items: KubeObject[] | null;
}

/** Lists one resource and then follows it, through any failure, until it is stopped. */
export class ListWatch {
  state: WatchState = 'syncing';
  problem: string | undefined;
  forbidden = false;
  readonly #services: Services;
  readonly #scope: Scope;
  readonly #sink: Sink;
  readonly #stopping = new AbortController();
  /** Where the next watch starts. Undefined asks for a list. */
  #position: { version: string; resourceVersion: string } | undefined;
  #failures = 0;
  #refusals = 0;
  #absences = 0;

  constructor(services: Services, scope: Scope, sink: Sink) {
    this.#services = services;
    this.#scope = scope;
    this.#sink = sink;
    queueMicrotask(() => void this.#run());
  }

  stop(): void {
    this.#stopping.abort();
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      const position = this.#position;
      const step = position ? this.#watch(position) : this.#list();
      const waitMs = await step.catch((error: unknown) => this.#failed(position ? 'watch' : 'list', error));
      if (waitMs > 0) await sleep(this.#services.clock, waitMs, signal);
    }
  }

  #report(state: WatchState, problem?: string, forbidden = false): void {
    if (this.#stopping.signal.aborted) return;
    this.state = state;
    this.problem = problem;
    this.forbidden = forbidden;
    this.#sink.stateChanged();
  }

  #count(verb: Verb, ok: boolean): void {
    this.#services.onRequest?.(qualifiedName(this.#scope.resource), verb, ok);
  }

  /** Like the two steps, it gives the time to wait before the next. */
  #failed(verb: Verb, error: unknown): number {
    if (this.#stopping.signal.aborted) return 0;
    this.#count(verb, false);
    const { code = 0, retryAfterMs = 0 } = error instanceof KubeError ? error : {};
    // Only after these is the position known to be good still.
    if (code !== 0 && code !== 429) this.#position = undefined;
    if (code === 403) return this.#forbidden(verb);
    const relistMends = verb === 'watch' && (code === 410 || code === 404);
    const fix = code === 401 ? "check the adapter's credentials" : "check the API server's health";
    const problem = `cannot ${verb} ${qualifiedName(this.#scope.resource)} (${errorMessage(error)}); ${fix}`;
    if (!relistMends) this.#report(this.state, problem);
    return Math.max(backoffMs(++this.#failures, RETRY), Math.min(retryAfterMs, MAX_RETRY_AFTER_MS));
  }

  /** A role that may list but not watch still gets a cache, by listing again and again. */
  #forbidden(verb: Verb): number {
    const resource = qualifiedName(this.#scope.resource);
    const where = this.#scope.namespace ? `in the namespace ${this.#scope.namespace}` : 'across the cluster';
    const fix = `grant the adapter's ServiceAccount list and watch on ${resource} ${where}`;
    if (verb === 'list') this.#report(this.state, `listing ${resource} is forbidden; ${fix}`, true);
    else if (this.#refusals === 0) this.#services.logger.warn({ resource, fix }, 'watch forbidden, polling instead');
    // A right that was there and has gone leaves a cache behind the times, so its return must be noticed soon.
    const withdrawn = verb === 'list' && this.state === 'synced';
    return backoffMs(++this.#refusals, withdrawn ? RETRY : FORBIDDEN_RETRY);
  }

  #request(version: string, query: Record<string, string | undefined>, metadataKind: MetadataKind): KubeRequest {
    const { resource, namespace, labelSelector, fieldSelector, metadataOnly } = this.#scope;
    return {
      path: resourcePath({ ...resource, version }, namespace),
      query: { labelSelector, fieldSelector, ...query },
      accept: metadataOnly ? metadataOnlyAs(metadataKind) : undefined,
      signal: this.#stopping.signal,
    };
  }

  /** Items of a list lack their type, and metadata-only ones have another. */
  #typed(object: KubeObject, version: string): KubeObject {
    const { group, kind } = this.#scope.resource;
    return Object.assign(object, { apiVersion: toApiVersion({ group, version }), kind });
  }

  async #list(): Promise<number> {
    for (const version of this.#scope.resource.versions) {
      const first = await this.#page(version).catch(async (error: unknown) => {
        // Authorization comes first, so a resource that is not there can be forbidden too.
        if (hasCode(error, 404) || (hasCode(error, 403) && !(await this.#isServed(version)))) return undefined;
        throw error;
      });
      if (!first) continue;
      this.#absences = 0;
      this.#position = { version, resourceVersion: await this.#readPages(version, first) };
      this.#count('list', true);
      this.#report('synced');
      return 0;
    }
    return this.#absent();
  }

  #page(version: string, token?: string): Promise<Page> {
    const query = { limit: String(PAGE_SIZE), continue: token };
    return this.#services.client.request(this.#request(version, query, 'PartialObjectMetadataList'));
  }

  async #readPages(version: string, first: Page): Promise<string> {
    this.#sink.beginList();
    for (let page = first; ; page = await this.#page(version, page.metadata.continue)) {
      if (!page?.metadata?.resourceVersion) throw new KubeError(0, 'BadResponse', 'the answer is not a list');
      for (const item of page.items ?? []) {
        this.#stopping.signal.throwIfAborted();
        this.#sink.put(this.#typed(item, version));
      }
      if (page.metadata.continue) continue;
      this.#stopping.signal.throwIfAborted();
      this.#sink.endList();
      return page.metadata.resourceVersion;
    }
  }

  async #isServed(version: string): Promise<boolean> {
    const { group, plural } = this.#scope.resource;
    if (group === '') return true;
    try {
      const request = { path: `/apis/${group}/${version}`, signal: this.#stopping.signal };
      const { resources } = await this.#services.client.request<Json<V1APIResourceList>>(request);
      return resources.some(({ name }) => name === plural);
    } catch (error) {
      return !hasCode(error, 404);
    }
  }

  #absent(): number {
    if (this.state === 'synced' && ++this.#absences < ABSENT_CONFIRMATIONS) {
      this.#report('synced', `the cluster has stopped serving ${qualifiedName(this.#scope.resource)}; check its CRD`);
      return CONFIRMATION_MS;
    }
    this.#sink.beginList();
    this.#sink.endList();
    this.#report('absent');
    return ABSENT_POLL_MS;
  }

  async #watch(position: { version: string; resourceVersion: string }): Promise<number> {
    const { client, clock } = this.#services;
    const { signal } = this.#stopping;
    const ending = new AbortController();
    const end = (): void => ending.abort();
    let steady = false;
    let stopSteadying: Cancel | undefined;
    let stopWaiting = clock.after(SILENCE_MS, end);
    const onSteady = (): void => {
      steady = true;
      this.#failures = 0;
      this.#refusals = 0;
      this.#count('watch', true);
      this.#report('synced');
    };
    const seconds = 300 + Math.floor(Math.random() * 300);
    const { version, resourceVersion } = position;
    const query = { watch: 'true', allowWatchBookmarks: 'true', resourceVersion, timeoutSeconds: String(seconds) };
    const request: StreamRequest = {
      ...this.#request(version, query, 'PartialObjectMetadata'),
      timeoutMs: (seconds + 30) * 1000,
      signal: ending.signal,
      onOpen: () => {
        stopSteadying = clock.after(STEADY_MS, onSteady);
      },
    };
    signal.addEventListener('abort', end);
    try {
      await client.stream(request, (event) => {
        stopWaiting();
        stopWaiting = clock.after(SILENCE_MS, end);
        if (!signal.aborted) position.resourceVersion = this.#apply(event, version);
      });
    } catch (error) {
      // Proxies cut long connections, so only failing to get it back is a problem.
      const cut = hasCode(error, 0) && (error as KubeError).reason !== 'BadResponse';
      if (hasCode(error, 0) && !cut) this.#position = undefined;
      if (!(steady && cut)) throw error;
    } finally {
      stopWaiting();
      stopSteadying?.();
      signal.removeEventListener('abort', end);
    }
    if (!steady) throw new KubeError(0, 'Unreachable', 'the stream ended at once');
    return 0;
  }

  #apply(event: unknown, version: string): string {
    const { type, object } = (event ?? {}) as { type?: string; object?: Partial<KubeObject> };
    if (type === 'ERROR') throw statusError(object);
    const resourceVersion = object?.metadata?.resourceVersion;
    if (!resourceVersion) throw new KubeError(0, 'BadResponse', 'an event holds no object');
    if (type === 'DELETED') this.#sink.remove(object as KubeObject);
    else if (type !== 'BOOKMARK') this.#sink.put(this.#typed(object as KubeObject, version));
    return resourceVersion;
  }
}
