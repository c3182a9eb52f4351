import { isDeepStrictEqual } from 'node:util';
import type { EventRecorder, StatusWriter } from '../../kube/writers.ts';
import { type Cancel, every } from '../../support/clock.ts';
import { outcomesOf, peerKey } from '../binding-index.ts';
import type { CatalogChange } from '../catalog.ts';
import { type Autoscaler, type Binding, referenceOf } from '../definition.ts';
import { hasSameSpec, METRIC_DEFINITIONS, type MetricDefinition } from '../metric-definitions.ts';
import { Agenda, type Trigger } from './agenda.ts';
import { Announcer } from './announcer.ts';
import { surveyAutoscaler, surveyDefinition } from './findings.ts';
import { GeneratedObjects, type GeneratedObjectsOptions, type Operation } from './generated-objects.ts';
import { assess, changeBetween, type Status, statusPatch } from './status.ts';
import { usagesOf, type World } from './world.ts';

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
  readonly #world: World;
  readonly #options: RefresherOptions;
  readonly #agenda: Agenda;
  readonly #announcer: Announcer;
  readonly #generated: GeneratedObjects;
  readonly #autoscalers = new Map<string, Autoscaler>();
  readonly #writtenAt = new Map<string, number>();
  readonly #unwritten = new Map<string, Status>();
  /** By `peerKey`: a binding that has come or gone, and the conflict that its peers were last told of. */
  readonly #changedPeers = new Map<string, Binding>();
  readonly #conflicts = new Map<string, string>();
  readonly #cancels: Cancel[];
  #leading = false;

  constructor(world: World, options: RefresherOptions) {
    const { clock, catalog, definitions, values } = world;
    this.#world = world;
    this.#options = options;
    this.#announcer = new Announcer(options.events, clock);
    this.#generated = new GeneratedObjects(world, { ...options, onWrite: options.onSync });
    this.#agenda = new Agenda({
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
    this.#agenda.stop();
    this.#generated.stop();
  }

  #lead(leading: boolean): void {
    if (leading === this.#leading) return;
    this.#leading = leading;
    for (const part of [this.#agenda, this.#announcer, this.#autoscalers, this.#writtenAt, this.#unwritten])
      part.clear();
    for (const part of [this.#changedPeers, this.#conflicts]) part.clear();
    if (!leading) return;
    for (const binding of this.#world.catalog.bindings()) this.#noteConflict(binding);
    for (const { autoscaler } of this.#world.catalog.autoscalers())
      this.#autoscalers.set(referenceOf(autoscaler), autoscaler);
    this.#passOverAll('leadership');
  }

  #passOverAll(trigger: Trigger): void {
    if (!this.#leading) return;
    for (const { namespace, name } of this.#world.definitions.watch.all())
      this.#agenda.add(definitionKey(namespace, name), trigger);
    for (const binding of this.#world.catalog.bindings()) this.#touch(binding, trigger);
    for (const key of this.#autoscalers.keys()) this.#agenda.add(key, trigger);
  }

  *#definitionKeys(binding: Binding): Iterable<string> {
    const { namespace } = binding.subject;
    for (const { origin, problem } of outcomesOf(binding)) {
      if (origin?.kind === 'MetricDefinition' || origin?.kind === 'generated')
        yield definitionKey(namespace, origin.name);
      if (problem?.reason !== 'Conflict') continue;
      for (const rival of this.#world.definitions.claiming(namespace, binding.subject.name))
        yield definitionKey(namespace, rival.name);
    }
  }

  #touch(binding: Binding, trigger: Trigger): void {
    for (const key of this.#definitionKeys(binding)) this.#agenda.add(key, trigger);
    if (binding.autoscaler) this.#agenda.add(referenceOf(binding.autoscaler), trigger);
  }

  #catalogChanged({ autoscaler, added, removed }: CatalogChange): void {
    const trigger = autoscaler ? 'autoscaler' : 'definition';
    for (const binding of [...added, ...removed]) {
      this.#touch(binding, trigger);
      if (binding.autoscaler) this.#changedPeers.set(peerKey(binding), binding);
    }
    if (!autoscaler) return;
    this.#autoscalers.set(referenceOf(autoscaler), autoscaler);
    this.#agenda.add(referenceOf(autoscaler), trigger);
  }

  /** Says whether the conflict among a binding's peers differs from the one last noted. */
  #noteConflict(binding: Binding): boolean {
    if (!binding.autoscaler) return false;
    const [key, conflict] = [peerKey(binding), this.#world.catalog.index.conflictOf(binding)?.message];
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
      for (const peer of this.#world.catalog.index.peersOf(binding)) this.#touch(peer, 'autoscaler');
    }
  }

  #definitionChanged(next: MetricDefinition | undefined, previous: MetricDefinition | undefined): void {
    if (next && previous && hasSameSpec(next, previous)) {
      const key = definitionKey(next.namespace, next.name);
      // The minute between values counts from a write that has landed, so a failed one is free to go again.
      if (!isDeepStrictEqual(next.status, previous.status)) this.#writtenAt.set(key, this.#world.clock.monotonic());
      return this.#agenda.add(key, 'definition');
    }
    for (const { namespace, name, metricName } of [next ?? [], previous ?? []].flat()) {
      const rivals = this.#world.definitions.claiming(namespace, metricName);
      for (const each of [{ name }, ...rivals]) this.#agenda.add(definitionKey(namespace, each.name), 'definition');
    }
    if (next && !previous) for (const { binding } of usagesOf(this.#world, next)) this.#touch(binding, 'definition');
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
    const survey = autoscaler && surveyAutoscaler(this.#world, autoscaler);
    this.#announcer.update(key, survey?.findings ?? []);
    if (survey?.findings.length) this.#agenda.addWithin(key, survey.goodForMs);
    else this.#autoscalers.delete(key);
  }

  #reconcileDefinition(key: string): void {
    const [namespace = '', name = ''] = key.split('/');
    // A namespace that is not served may be another instance's to report on.
    const isServed = this.#world.catalog.admits(namespace);
    const object = isServed ? this.#world.definitions.watch.get(namespace, name) : undefined;
    if (isServed) this.#generated.sync(namespace, name);
    if (!object) {
      this.#writtenAt.delete(key);
      this.#unwritten.delete(key);
      this.#announcer.update(key, []);
      return;
    }
    const { status, unreferenced, goodForMs } = assess(this.#world, object, this.#unwritten.get(key));
    this.#announcer.update(key, surveyDefinition(object, status));
    this.#agenda.addWithin(key, goodForMs);
    const timeLeft = this.#generated.timeLeft(object);
    // An overdue object is looked at again, since its deletion is dropped if the catalog is busy when its turn comes.
    if (unreferenced) this.#agenda.addWithin(key, Math.max(timeLeft, EXPIRY_RETRY_MS));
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
    const waitMs = (this.#writtenAt.get(key) ?? -Infinity) + VALUE_PERIOD_MS - this.#world.clock.monotonic();
    if (change !== 'value' || waitMs <= 0) return change;
    this.#agenda.addWithin(key, waitMs);
    return undefined;
  }

  #render(key: string, { namespace, name }: MetricDefinition): object | undefined {
    const { catalog, definitions } = this.#world;
    const object = definitions.watch.get(namespace, name);
    if (!catalog.settled) this.#agenda.add(key, 'definition');
    if (!object || !catalog.settled) return undefined;
    const { status } = assess(this.#world, object, this.#unwritten.get(key));
    return this.#dueChange(key, object, status) && statusPatch(object, status);
  }
}
