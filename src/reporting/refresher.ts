import { isDeepStrictEqual } from 'node:util';
import { peerKey, walkOutcomes } from '../definitions/binding-index.ts';
import type { CatalogChange } from '../definitions/catalog.ts';
import { type Autoscaler, type Binding, formatReference } from '../definitions/definition.ts';
import { hasSameSpec, METRIC_DEFINITIONS, type MetricDefinition } from '../definitions/metric-definitions.ts';
import type { EventRecorder, StatusWriter } from '../kube/writers.ts';
import { type Cancel, every } from '../support/clock.ts';
import { type Caches, findDefinitionUsages } from './caches.ts';
import { EventReporter } from './event-reporter.ts';
import { assessAutoscaler, assessDefinitionHealth } from './findings.ts';
import { GeneratedObjects, type GeneratedObjectsOptions, type Operation } from './generated-objects.ts';
import { computeStatus, diffStatus, type Status, statusPatch } from './status.ts';
import { type Trigger, WorkQueue } from './work-queue.ts';

const VALUE_WRITE_INTERVAL_MS = 60_000;
const EXPIRY_RETRY_MS = 1000;

export interface RefresherOptions extends Omit<GeneratedObjectsOptions, 'onWrite'> {
  events: EventRecorder;
  status: StatusWriter;
  resyncMs: number;
  onReconcile(this: void, trigger: Trigger): void;
  onSync(this: void, operation: Operation | 'reconcile', ok: boolean): void;
}

/** The queue holds two kinds of key: "NAMESPACE/NAME" for a definition, and "KIND:NAMESPACE/NAME" for an autoscaler. */
function definitionKey(namespace: string, name: string): string {
  return `${namespace}/${name}`;
}

/**
 * The controller that reconciles MetricDefinitions' status, generated objects and Events with the catalog and the
 * collected values. It runs only on the leader, and serving depends on none of it.
 */
export class Refresher {
  readonly #caches: Caches;
  readonly #options: RefresherOptions;
  readonly #queue: WorkQueue;
  readonly #eventReporter: EventReporter;
  readonly #generated: GeneratedObjects;
  readonly #autoscalers = new Map<string, Autoscaler>();
  readonly #statusWrittenAt = new Map<string, number>();
  /** Statuses that are queued for writing. They keep the time at which each condition really changed. */
  readonly #pendingStatuses = new Map<string, Status>();
  /** Bindings that were added or removed since the last reconcile, by `peerKey`. */
  readonly #changedPeers = new Map<string, Binding>();
  /** The message of each known conflict, by `peerKey`. */
  readonly #conflicts = new Map<string, string>();
  readonly #cancels: Cancel[];
  #isLeader = false;

  constructor(caches: Caches, options: RefresherOptions) {
    const { clock, catalog, definitions, values } = caches;
    this.#caches = caches;
    this.#options = options;
    this.#eventReporter = new EventReporter(options.events, clock);
    this.#generated = new GeneratedObjects(caches, { ...options, onWrite: options.onSync });
    this.#queue = new WorkQueue({
      clock,
      ready: () => catalog.settled,
      reconcile: (key, trigger) => this.#reconcile(key, trigger),
    });
    let watchState = definitions.watch.state;
    this.#cancels = [
      catalog.subscribe((change) => this.#isLeader && this.#onCatalogChange(change)),
      values.subscribe((bindings) => {
        if (this.#isLeader) for (const binding of bindings) this.#enqueueBinding(binding, 'collection');
      }),
      options.leadership.subscribe(() => this.#setLeader(options.leadership.isLeader())),
      every(clock, options.resyncMs, () => this.#enqueueAll('periodic')),
      // Installing the CRD causes no watch event, but objects can be generated from then on, so the state is polled.
      every(clock, 1000, () => {
        if (watchState !== definitions.watch.state) this.#enqueueAll('definition');
        watchState = definitions.watch.state;
      }),
    ];
    definitions.subscribe((next, previous) => this.#isLeader && this.#onDefinitionChange(next, previous));
    this.#setLeader(options.leadership.isLeader());
  }

  stop(): void {
    this.#setLeader(false);
    for (const cancel of this.#cancels) cancel();
    this.#queue.stop();
    this.#generated.stop();
  }

  #setLeader(isLeader: boolean): void {
    if (isLeader === this.#isLeader) return;
    this.#isLeader = isLeader;
    for (const part of [
      this.#queue,
      this.#eventReporter,
      this.#autoscalers,
      this.#statusWrittenAt,
      this.#pendingStatuses,
    ])
      part.clear();
    for (const part of [this.#changedPeers, this.#conflicts]) part.clear();
    if (!isLeader) return;
    for (const binding of this.#caches.catalog.bindings()) this.#updateConflict(binding);
    for (const { autoscaler } of this.#caches.catalog.autoscalers())
      this.#autoscalers.set(formatReference(autoscaler), autoscaler);
    this.#enqueueAll('leadership');
  }

  #enqueueAll(trigger: Trigger): void {
    if (!this.#isLeader) return;
    for (const { namespace, name } of this.#caches.definitions.watch.all())
      this.#queue.add(definitionKey(namespace, name), trigger);
    for (const binding of this.#caches.catalog.bindings()) this.#enqueueBinding(binding, trigger);
    for (const key of this.#autoscalers.keys()) this.#queue.add(key, trigger);
  }

  *#definitionKeys(binding: Binding): Iterable<string> {
    const { namespace } = binding.subject;
    for (const { origin, problem } of walkOutcomes(binding)) {
      if (origin?.kind === 'MetricDefinition' || origin?.kind === 'generated')
        yield definitionKey(namespace, origin.name);
      if (problem?.reason !== 'Conflict') continue;
      for (const claimant of this.#caches.definitions.claiming(namespace, binding.subject.name))
        yield definitionKey(namespace, claimant.name);
    }
  }

  #enqueueBinding(binding: Binding, trigger: Trigger): void {
    for (const key of this.#definitionKeys(binding)) this.#queue.add(key, trigger);
    if (binding.autoscaler) this.#queue.add(formatReference(binding.autoscaler), trigger);
  }

  #onCatalogChange({ autoscaler, added, removed }: CatalogChange): void {
    const trigger = autoscaler ? 'autoscaler' : 'definition';
    for (const binding of [...added, ...removed]) {
      this.#enqueueBinding(binding, trigger);
      if (binding.autoscaler) this.#changedPeers.set(peerKey(binding), binding);
    }
    if (!autoscaler) return;
    this.#autoscalers.set(formatReference(autoscaler), autoscaler);
    this.#queue.add(formatReference(autoscaler), trigger);
  }

  /** Records the conflict among a binding's peers, and returns whether it has changed. */
  #updateConflict(binding: Binding): boolean {
    if (!binding.autoscaler) return false;
    const [key, conflict] = [peerKey(binding), this.#caches.catalog.index.findConflict(binding)?.message];
    if (this.#conflicts.get(key) === conflict) return false;
    if (conflict === undefined) this.#conflicts.delete(key);
    else this.#conflicts.set(key, conflict);
    return true;
  }

  /** Adding or removing one binding can start or end a conflict for the others that read the same metric. */
  #enqueuePeers(): void {
    for (const [key, binding] of this.#changedPeers) {
      this.#changedPeers.delete(key);
      if (!this.#updateConflict(binding)) continue;
      for (const peer of this.#caches.catalog.index.findPeers(binding)) this.#enqueueBinding(peer, 'autoscaler');
    }
  }

  #onDefinitionChange(next: MetricDefinition | undefined, previous: MetricDefinition | undefined): void {
    if (next && previous && hasSameSpec(next, previous)) {
      const key = definitionKey(next.namespace, next.name);
      // The interval between value writes starts when the watch shows a write, so a failed write is retried at once.
      if (!isDeepStrictEqual(next.status, previous.status))
        this.#statusWrittenAt.set(key, this.#caches.clock.monotonic());
      return this.#queue.add(key, 'definition');
    }
    for (const { namespace, name, metricName } of [next ?? [], previous ?? []].flat()) {
      const claimants = this.#caches.definitions.claiming(namespace, metricName);
      for (const each of [{ name }, ...claimants]) this.#queue.add(definitionKey(namespace, each.name), 'definition');
    }
    if (next && !previous)
      for (const { binding } of findDefinitionUsages(this.#caches, next)) this.#enqueueBinding(binding, 'definition');
  }

  #reconcile(key: string, trigger: Trigger): void {
    const { onReconcile, onSync, logger } = this.#options;
    onReconcile(trigger);
    try {
      this.#enqueuePeers();
      if (key.includes(':')) this.#reconcileAutoscaler(key);
      else this.#reconcileDefinition(key);
      onSync('reconcile', true);
    } catch (error) {
      logger.error({ object: key, err: error }, 'reconciling failed');
      onSync('reconcile', false);
    }
  }

  #reconcileAutoscaler(key: string): void {
    const autoscaler = this.#autoscalers.get(key);
    const report = autoscaler && assessAutoscaler(this.#caches, autoscaler);
    this.#eventReporter.update(key, report?.findings ?? []);
    if (report?.findings.length) this.#queue.addAfter(key, report.requeueAfterMs);
    else this.#autoscalers.delete(key);
  }

  #reconcileDefinition(key: string): void {
    const [namespace = '', name = ''] = key.split('/');
    // A namespace that is not served may be another instance's to report on.
    const isServed = this.#caches.catalog.admits(namespace);
    const object = isServed ? this.#caches.definitions.watch.get(namespace, name) : undefined;
    if (isServed) this.#generated.sync(namespace, name);
    if (!object) {
      this.#statusWrittenAt.delete(key);
      this.#pendingStatuses.delete(key);
      this.#eventReporter.update(key, []);
      return;
    }
    const { status, unreferenced, requeueAfterMs } = computeStatus(
      this.#caches,
      object,
      this.#pendingStatuses.get(key),
    );
    this.#eventReporter.update(key, assessDefinitionHealth(object, status));
    this.#queue.addAfter(key, requeueAfterMs);
    const expiresInMs = this.#generated.expiresInMs(object);
    // An expired object is requeued, because its deletion is skipped if the catalog has not settled by then.
    if (unreferenced) this.#queue.addAfter(key, Math.max(expiresInMs, EXPIRY_RETRY_MS));
    const change = this.#findDueChange(key, object, status);
    if (change === 'state') this.#pendingStatuses.set(key, status);
    else this.#pendingStatuses.delete(key);
    if (change)
      this.#options.status.request({ resource: METRIC_DEFINITIONS, namespace, name }, change, () =>
        this.#buildStatusPatch(key, object),
      );
  }

  /** A change of state is written at once. A change of value alone is rate limited, and requeued until it is due. */
  #findDueChange(key: string, object: MetricDefinition, status: Status): 'state' | 'value' | undefined {
    const change = diffStatus(object.status, status);
    const waitMs =
      (this.#statusWrittenAt.get(key) ?? -Infinity) + VALUE_WRITE_INTERVAL_MS - this.#caches.clock.monotonic();
    if (change !== 'value' || waitMs <= 0) return change;
    this.#queue.addAfter(key, waitMs);
    return undefined;
  }

  #buildStatusPatch(key: string, { namespace, name }: MetricDefinition): object | undefined {
    const { catalog, definitions } = this.#caches;
    const object = definitions.watch.get(namespace, name);
    if (!catalog.settled) this.#queue.add(key, 'definition');
    if (!object || !catalog.settled) return undefined;
    const { status } = computeStatus(this.#caches, object, this.#pendingStatuses.get(key));
    return this.#findDueChange(key, object, status) && statusPatch(object, status);
  }
}
