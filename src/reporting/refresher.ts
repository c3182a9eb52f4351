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
import { assess, changeBetween, type Status, statusPatch } from './status.ts';
import { type Trigger, WorkQueue } from './work-queue.ts';

const VALUE_PERIOD_MS = 60_000;
const EXPIRY_RETRY_MS = 1000;

export interface RefresherOptions extends Omit<GeneratedObjectsOptions, 'onWrite'> {
  events: EventRecorder;
  status: StatusWriter;
  resyncMs: number;
  onReconcile(this: void, trigger: Trigger): void;
  onSync(this: void, operation: Operation | 'reconcile', ok: boolean): void;
}

/** An autoscaler's key is its reference, which has a colon where this has none. */
function definitionKey(namespace: string, name: string): string {
  return `${namespace}/${name}`;
}

/**
 * On the leader, keeps MetricDefinitions' status, generated objects and Events in step with the catalog and the
 * collected values. Serving depends on none of it.
 */
export class Refresher {
  readonly #state: Caches;
  readonly #options: RefresherOptions;
  readonly #queue: WorkQueue;
  readonly #eventReporter: EventReporter;
  readonly #generated: GeneratedObjects;
  readonly #autoscalers = new Map<string, Autoscaler>();
  readonly #writtenAt = new Map<string, number>();
  readonly #unwritten = new Map<string, Status>();
  /** By `peerKey`: a binding that has come or gone, and the conflict that its peers were last told of. */
  readonly #changedPeers = new Map<string, Binding>();
  readonly #conflicts = new Map<string, string>();
  readonly #cancels: Cancel[];
  #leading = false;

  constructor(caches: Caches, options: RefresherOptions) {
    const { clock, catalog, definitions, values } = caches;
    this.#state = caches;
    this.#options = options;
    this.#eventReporter = new EventReporter(options.events, clock);
    this.#generated = new GeneratedObjects(caches, { ...options, onWrite: options.onSync });
    this.#queue = new WorkQueue({
      clock,
      ready: () => catalog.settled,
      handle: (key, trigger) => this.#reconcile(key, trigger),
    });
    let watchState = definitions.watch.state;
    this.#cancels = [
      catalog.subscribe((change) => this.#leading && this.#catalogChanged(change)),
      values.subscribe((bindings) => {
        if (this.#leading) for (const binding of bindings) this.#touch(binding, 'collection');
      }),
      options.leadership.subscribe(() => this.#lead(options.leadership.isLeader())),
      every(clock, options.resyncMs, () => this.#passOverAll('periodic')),
      // A CRD that arrives empty changes no object and no binding, yet objects can now be generated.
      every(clock, 1000, () => {
        if (watchState !== definitions.watch.state) this.#passOverAll('definition');
        watchState = definitions.watch.state;
      }),
    ];
    definitions.subscribe((next, previous) => this.#leading && this.#definitionChanged(next, previous));
    this.#lead(options.leadership.isLeader());
  }

  stop(): void {
    this.#lead(false);
    for (const cancel of this.#cancels) cancel();
    this.#queue.stop();
    this.#generated.stop();
  }

  #lead(leading: boolean): void {
    if (leading === this.#leading) return;
    this.#leading = leading;
    for (const part of [this.#queue, this.#eventReporter, this.#autoscalers, this.#writtenAt, this.#unwritten])
      part.clear();
    for (const part of [this.#changedPeers, this.#conflicts]) part.clear();
    if (!leading) return;
    for (const binding of this.#state.catalog.bindings()) this.#noteConflict(binding);
    for (const { autoscaler } of this.#state.catalog.autoscalers())
      this.#autoscalers.set(formatReference(autoscaler), autoscaler);
    this.#passOverAll('leadership');
  }

  #passOverAll(trigger: Trigger): void {
    if (!this.#leading) return;
    for (const { namespace, name } of this.#state.definitions.watch.all())
      this.#queue.add(definitionKey(namespace, name), trigger);
    for (const binding of this.#state.catalog.bindings()) this.#touch(binding, trigger);
    for (const key of this.#autoscalers.keys()) this.#queue.add(key, trigger);
  }

  *#definitionKeys(binding: Binding): Iterable<string> {
    const { namespace } = binding.subject;
    for (const { origin, problem } of walkOutcomes(binding)) {
      if (origin?.kind === 'MetricDefinition' || origin?.kind === 'generated')
        yield definitionKey(namespace, origin.name);
      if (problem?.reason !== 'Conflict') continue;
      for (const rival of this.#state.definitions.claiming(namespace, binding.subject.name))
        yield definitionKey(namespace, rival.name);
    }
  }

  #touch(binding: Binding, trigger: Trigger): void {
    for (const key of this.#definitionKeys(binding)) this.#queue.add(key, trigger);
    if (binding.autoscaler) this.#queue.add(formatReference(binding.autoscaler), trigger);
  }

  #catalogChanged({ autoscaler, added, removed }: CatalogChange): void {
    const trigger = autoscaler ? 'autoscaler' : 'definition';
    for (const binding of [...added, ...removed]) {
      this.#touch(binding, trigger);
      if (binding.autoscaler) this.#changedPeers.set(peerKey(binding), binding);
    }
    if (!autoscaler) return;
    this.#autoscalers.set(formatReference(autoscaler), autoscaler);
    this.#queue.add(formatReference(autoscaler), trigger);
  }

  /** Says whether the conflict among a binding's peers differs from the one last noted. */
  #noteConflict(binding: Binding): boolean {
    if (!binding.autoscaler) return false;
    const [key, conflict] = [peerKey(binding), this.#state.catalog.index.findConflict(binding)?.message];
    if (this.#conflicts.get(key) === conflict) return false;
    if (conflict === undefined) this.#conflicts.delete(key);
    else this.#conflicts.set(key, conflict);
    return true;
  }

  /** A conflict begins and ends for the peers too. */
  #touchPeers(): void {
    for (const [key, binding] of this.#changedPeers) {
      this.#changedPeers.delete(key);
      if (!this.#noteConflict(binding)) continue;
      for (const peer of this.#state.catalog.index.findPeers(binding)) this.#touch(peer, 'autoscaler');
    }
  }

  #definitionChanged(next: MetricDefinition | undefined, previous: MetricDefinition | undefined): void {
    if (next && previous && hasSameSpec(next, previous)) {
      const key = definitionKey(next.namespace, next.name);
      // The minute between values counts from a write that has landed, so a failed one is free to go again.
      if (!isDeepStrictEqual(next.status, previous.status)) this.#writtenAt.set(key, this.#state.clock.monotonic());
      return this.#queue.add(key, 'definition');
    }
    for (const { namespace, name, metricName } of [next ?? [], previous ?? []].flat()) {
      const rivals = this.#state.definitions.claiming(namespace, metricName);
      for (const each of [{ name }, ...rivals]) this.#queue.add(definitionKey(namespace, each.name), 'definition');
    }
    if (next && !previous)
      for (const { binding } of findDefinitionUsages(this.#state, next)) this.#touch(binding, 'definition');
  }

  #reconcile(key: string, trigger: Trigger): void {
    const { onReconcile, onSync, logger } = this.#options;
    onReconcile(trigger);
    try {
      this.#touchPeers();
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
    const survey = autoscaler && assessAutoscaler(this.#state, autoscaler);
    this.#eventReporter.update(key, survey?.findings ?? []);
    if (survey?.findings.length) this.#queue.addWithin(key, survey.goodForMs);
    else this.#autoscalers.delete(key);
  }

  #reconcileDefinition(key: string): void {
    const [namespace = '', name = ''] = key.split('/');
    // A namespace that is not served may be another instance's to report on.
    const isServed = this.#state.catalog.admits(namespace);
    const object = isServed ? this.#state.definitions.watch.get(namespace, name) : undefined;
    if (isServed) this.#generated.sync(namespace, name);
    if (!object) {
      this.#writtenAt.delete(key);
      this.#unwritten.delete(key);
      this.#eventReporter.update(key, []);
      return;
    }
    const { status, unreferenced, goodForMs } = assess(this.#state, object, this.#unwritten.get(key));
    this.#eventReporter.update(key, assessDefinitionHealth(object, status));
    this.#queue.addWithin(key, goodForMs);
    const timeLeft = this.#generated.timeLeft(object);
    // An overdue object is looked at again, since its deletion is dropped if the catalog is busy when its turn comes.
    if (unreferenced) this.#queue.addWithin(key, Math.max(timeLeft, EXPIRY_RETRY_MS));
    const change = this.#dueChange(key, object, status);
    if (change === 'state') this.#unwritten.set(key, status);
    else this.#unwritten.delete(key);
    if (change)
      this.#options.status.request({ resource: METRIC_DEFINITIONS, namespace, name }, change, () =>
        this.#render(key, object),
      );
  }

  /** A value that has to wait sets an alarm instead. */
  #dueChange(key: string, object: MetricDefinition, status: Status): 'state' | 'value' | undefined {
    const change = changeBetween(object.status, status);
    const waitMs = (this.#writtenAt.get(key) ?? -Infinity) + VALUE_PERIOD_MS - this.#state.clock.monotonic();
    if (change !== 'value' || waitMs <= 0) return change;
    this.#queue.addWithin(key, waitMs);
    return undefined;
  }

  #render(key: string, { namespace, name }: MetricDefinition): object | undefined {
    const { catalog, definitions } = this.#state;
    const object = definitions.watch.get(namespace, name);
    if (!catalog.settled) this.#queue.add(key, 'definition');
    if (!object || !catalog.settled) return undefined;
    const { status } = assess(this.#state, object, this.#unwritten.get(key));
    return this.#dueChange(key, object, status) && statusPatch(object, status);
  }
}
