import { type Clock, every } from '../support/clock.ts';
import { errorMessage } from '../support/errors.ts';
import type { Logger } from '../support/logger.ts';
import { getOrCreate } from '../support/records.ts';
import { type KubeClient, qualifiedName } from './client.ts';
import { ListWatch, type Sink } from './list-watch.ts';
import type { KubeObject } from './objects.ts';
import type { Watch, Watcher, WatchOptions, WatchState } from './watch.ts';

const WARNING_PERIOD_MS = 60_000;

export interface WatcherOptions {
  client: KubeClient;
  clock: Clock;
  logger: Logger;
  /** Confines namespaced resources. Undefined or empty means the whole cluster. */
  namespaces?: readonly string[];
  /** `resource` is like "horizontalpodautoscalers.autoscaling". Looking for an absent resource does not count. */
  onRequest?(resource: string, verb: 'list' | 'watch', ok: boolean): void;
}

interface CacheItem<Item> {
  item: Item;
  resourceVersion: string | undefined;
  /** The number of the list during or after which the object was last seen. A finished list removes older items. */
  epoch: number;
}

/** A cache of trimmed objects, fed by one ListWatch for the cluster, or one for each namespace. */
class Reflector<Raw extends KubeObject, Item> implements Watch<Item> {
  state: WatchState = 'syncing';
  problem: string | undefined;
  readonly #options: WatchOptions<Raw, Item>;
  readonly #logger: Logger;
  readonly #resource: string;
  readonly #entries = new Map<string, Map<string, CacheItem<Item>>>();
  readonly #listWatches: ListWatch[];
  readonly #stopWarnings: () => void;
  readonly #onStop: () => void;

  constructor(watcher: WatcherOptions, options: WatchOptions<Raw, Item>, onStop: () => void) {
    this.#onStop = onStop;
    this.#options = options;
    this.#logger = watcher.logger;
    this.#resource = qualifiedName(options.resource);
    const namespaces = options.resource.namespaced ? (options.namespaces ?? watcher.namespaces) : undefined;
    const scopes = namespaces?.length ? [...new Set(namespaces)] : [undefined];
    this.#listWatches = scopes.map(
      (namespace) => new ListWatch(watcher, { ...options, namespace }, this.#sink(namespace)),
    );
    this.#stopWarnings = every(watcher.clock, WARNING_PERIOD_MS, () => this.#warnIfUnhealthy());
  }

  get forbidden(): boolean {
    return this.#listWatches.some((listWatch) => listWatch.forbidden);
  }

  get(namespace: string, name: string): Item | undefined {
    return this.#entries.get(namespace)?.get(name)?.item;
  }

  *inNamespace(namespace: string): Iterable<Item> {
    for (const { item } of this.#entries.get(namespace)?.values() ?? []) yield item;
  }

  *all(): Iterable<Item> {
    for (const namespace of this.#entries.keys()) yield* this.inNamespace(namespace);
  }

  stop(): void {
    this.#stopWarnings();
    for (const listWatch of this.#listWatches) listWatch.stop();
    this.#onStop();
  }

  #sink(scope: string | undefined): Sink {
    let epoch = 0;
    return {
      beginList: () => epoch++,
      endList: () => this.#removeOlder(scope, epoch),
      put: (object) => this.#put(object as Raw, epoch),
      remove: ({ metadata }) => this.#remove(metadata.namespace ?? '', metadata.name),
      stateChanged: () => this.#updateState(),
    };
  }

  #put(raw: Raw, epoch: number): void {
    const { namespace = '', name, resourceVersion } = raw.metadata;
    const previous = this.#entries.get(namespace)?.get(name);
    if (previous && resourceVersion !== undefined && previous.resourceVersion === resourceVersion) {
      previous.epoch = epoch;
      return;
    }
    let item: Item;
    try {
      item = this.#options.trim(raw);
    } catch (error) {
      this.#logger.warn({ resource: this.#resource, namespace, name, error: errorMessage(error) }, 'object left out');
      this.#remove(namespace, name);
      return;
    }
    const entries = getOrCreate(this.#entries, namespace, () => new Map<string, CacheItem<Item>>());
    entries.set(name, { item, resourceVersion, epoch });
    this.#notify(() => this.#options.onChange?.(item, previous?.item));
  }

  #remove(namespace: string, name: string): void {
    const entries = this.#entries.get(namespace);
    const previous = entries?.get(name);
    if (!entries || !previous) return;
    entries.delete(name);
    if (entries.size === 0) this.#entries.delete(namespace);
    this.#notify(() => this.#options.onChange?.(undefined, previous.item));
  }

  #removeOlder(scope: string | undefined, epoch: number): void {
    for (const namespace of scope === undefined ? this.#entries.keys() : [scope]) {
      for (const [name, entry] of this.#entries.get(namespace) ?? []) {
        if (entry.epoch < epoch) this.#remove(namespace, name);
      }
    }
  }

  #updateState(): void {
    const states = new Set(this.#listWatches.map((listWatch) => listWatch.state));
    const state = (['syncing', 'synced'] as const).find((candidate) => states.has(candidate)) ?? 'absent';
    const problem = this.#listWatches.find((listWatch) => listWatch.problem)?.problem;
    if (state === this.state && problem === this.problem) return;
    const resource = this.#resource;
    if (problem && !this.problem) this.#logger.warn({ resource, problem }, 'watch failing');
    if (!problem && this.problem) this.#logger.info({ resource }, 'watch recovered');
    if (state !== this.state) this.#logger.debug({ resource, state }, 'watch state changed');
    this.state = state;
    this.problem = problem;
    this.#notify(() => this.#options.onState?.());
  }

  #warnIfUnhealthy(): void {
    const resource = this.#resource;
    if (this.state === 'syncing') {
      const permission = `list and watch on ${resource}`;
      const problem = this.problem ?? 'the first list has not finished';
      this.#logger.warn({ resource, problem, permission }, 'cache not synced');
    } else if (this.problem) this.#logger.warn({ resource, problem: this.problem }, 'cache may be behind');
  }

  #notify(handler: () => void): void {
    try {
      handler();
    } catch (error) {
      this.#logger.error({ resource: this.#resource, err: error }, 'watch handler failed');
    }
  }
}

/** `stop` ends every watch that it has started. */
export function createWatcher(options: WatcherOptions): Watcher & { stop(): void } {
  const running = new Set<Watch<unknown>>();
  return {
    watch(watchOptions) {
      const reflector: Watch<ReturnType<typeof watchOptions.trim>> = new Reflector(options, watchOptions, () =>
        running.delete(reflector),
      );
      running.add(reflector);
      return reflector;
    },
    stop() {
      for (const watch of running) watch.stop();
    },
  };
}
