import type { Subject } from '../collectors/collector.ts';
import type { CollectorFactory } from '../collectors/factory.ts';
import type { Definition, Outcome } from '../definitions/definition.ts';
import type { Workloads } from '../kube/workloads.ts';
import { type Cancel, within } from '../support/clock.ts';
import { asMetricError } from '../support/errors.ts';
import { Listeners } from '../support/listeners.ts';
import { Collection, type Feed } from './collection.ts';
import { Dispatcher, type DispatcherOptions } from './dispatcher.ts';
import { dueTime, isBeingRead } from './pacing.ts';
import { PrevailingPeriod } from './read-pattern.ts';
import { Timetable } from './timetable.ts';

export interface StoreOptions extends Omit<DispatcherOptions, 'onSettled'> {
  factory: CollectorFactory;
  workloads: Workloads;
  /** Whether this replica keeps every Definition collected, and not only those that it is asked for. */
  keepsWarm(): boolean;
}

/** A read that finds a value older than this has not been foreseen, and another may follow it. */
const SURPRISE_AGE_MS = 2000;
export const FIRST_WAIT_MS = 1000;

/** The collections that Definitions need: shares them, and times them to land just before they are read. */
export class Store {
  readonly #options: StoreOptions;
  readonly #collections = new Map<string, Collection>();
  readonly #timetable: Timetable<Collection>;
  readonly #dispatcher: Dispatcher;
  readonly #prevailing = new PrevailingPeriod();
  readonly #listeners = new Listeners<[Collection]>();
  readonly #firstWaits = new Map<Collection, { done: Promise<unknown>; finish(): void }>();
  readonly #unwatchPods = new Map<Collection, Cancel>();

  constructor(options: StoreOptions) {
    this.#options = options;
    this.#dispatcher = new Dispatcher({ ...options, onSettled: (collection) => this.#settled(collection) });
    this.#timetable = new Timetable(options.clock, (due) =>
      this.#dispatcher.dispatch(due.filter((collection) => this.#mayRun(collection))),
    );
  }

  get size(): number {
    return this.#collections.size;
  }

  /** Called after each attempt. */
  subscribe(listener: (collection: Collection) => void): void {
    this.#listeners.add(listener);
  }

  find({ collectionKey }: Definition): Collection | undefined {
    return this.#collections.get(collectionKey);
  }

  /** Starts collecting a Definition, or shares the collection that does. Each call is paired with `release`. */
  acquire(definition: Definition, inputs: Outcome['inputs'], subject: Subject): Collection {
    const collection = this.find(definition) ?? this.#create(definition, inputs, subject);
    collection.users++;
    return collection;
  }

  #create(definition: Definition, inputs: Outcome['inputs'], subject: Subject): Collection {
    const { factory, workloads, clock } = this.#options;
    const collector = factory.named(definition.collector);
    if (!collector) throw new Error(`the collector ${definition.collector} is not registered`);
    const collection = new Collection(definition, collector, subject.namespace, clock.monotonic());
    this.#collections.set(definition.collectionKey, collection);
    if (definition.plan.readsPods && subject.target) {
      const { workload, release } = workloads.acquire(subject.namespace, subject.target, {
        pods: true,
        onChange: () => this.refresh(collection),
      });
      collection.workload = workload;
      this.#unwatchPods.set(collection, release);
    }
    if (inputs)
      collection.feeds = new Map(
        [...inputs].map(([variable, input]) => [variable, this.#feed(input, subject, collection)]),
      );
    this.#schedule(collection);
    return collection;
  }

  #feed({ definition, inputs, problem }: Outcome, subject: Subject, formula: Collection): Feed {
    if (!definition) return asMetricError(problem);
    const collection = this.acquire(definition, inputs, subject);
    (collection.dependents ??= new Set()).add(formula);
    return { collection, options: definition.options };
  }

  release(collection: Collection): void {
    if (--collection.users > 0) return;
    this.#collections.delete(collection.definition.collectionKey);
    this.#timetable.delete(collection);
    collection.abort?.();
    this.#endFirstWait(collection);
    this.#unwatchPods.get(collection)?.();
    this.#unwatchPods.delete(collection);
    for (const input of collection.inputs) {
      input.dependents?.delete(collection);
      this.release(input);
    }
  }

  /** Tells the pacing that the collection has been asked for. */
  noteRead(collection: Collection, now: number): void {
    if (collection.reads.isInBurst(now)) return;
    for (const input of collection.inputs) this.noteRead(input, now);
    const predicted = collection.reads.note(now, this.#prevailing);
    if (!predicted && collection.busySince === undefined && now - (collection.lastStartedAt ?? now) > SURPRISE_AGE_MS)
      collection.outdated = true;
    this.#wake(collection);
  }

  /** Collects again as soon as `interval` allows, because the pods or the target's size have changed. */
  refresh(collection: Collection): void {
    if (collection.users === 0) return;
    for (const input of collection.inputs) this.refresh(input);
    collection.outdated = true;
    if (collection.error?.reason === 'NotReady') collection.retryAt = undefined;
    this.#schedule(collection);
  }

  /** For when `keepsWarm` may have changed. */
  reconsider(): void {
    if (this.#options.keepsWarm()) for (const collection of this.#collections.values()) this.#wake(collection);
  }

  /** Resolves when the first collection has finished. Only reads within a second of the first one wait. */
  firstResult(collection: Collection): Promise<unknown> {
    let wait = this.#firstWaits.get(collection);
    if (!wait) {
      const { promise, resolve } = Promise.withResolvers<void>();
      wait = { done: within(this.#options.clock, FIRST_WAIT_MS, promise), finish: resolve };
      this.#firstWaits.set(collection, wait);
    }
    return wait.done;
  }

  #endFirstWait(collection: Collection): void {
    this.#firstWaits.get(collection)?.finish();
    this.#firstWaits.delete(collection);
  }

  #wake(collection: Collection): void {
    if (collection.dormant) {
      collection.dormant = false;
      collection.goodAt = this.#options.clock.monotonic();
      // It has no value, so it runs at once, unless an explicit interval has yet to pass.
      const { intervalMs = 0 } = collection.definition.options;
      if (collection.goodAt - (collection.lastStartedAt ?? -Infinity) >= intervalMs)
        collection.lastStartedAt = undefined;
    }
    this.#schedule(collection);
  }

  #schedule(collection: Collection): void {
    if (collection.busySince !== undefined || collection.dormant) return;
    this.#timetable.set(collection, dueTime(collection, this.#options.clock.monotonic()));
  }

  #isWanted(collection: Collection): boolean {
    if (this.#options.keepsWarm() || collection.windowMs !== undefined) return true;
    if (isBeingRead(collection, this.#options.clock.monotonic())) return true;
    return [...(collection.dependents ?? [])].some((formula) => this.#isWanted(formula));
  }

  #mayRun(collection: Collection): boolean {
    if (!this.#isWanted(collection)) {
      collection.forget();
      this.#endFirstWait(collection);
      return false;
    }
    // Pods or inputs that are still on their way are no failure, and their arrival calls for a refresh.
    const awaited = collection.inputs.filter((input) => input.isPending);
    for (const input of awaited) this.#wake(input);
    return awaited.length === 0 && !collection.workload?.isLoading;
  }

  #settled(collection: Collection): void {
    if (collection.users === 0) return;
    this.#endFirstWait(collection);
    this.#schedule(collection);
    for (const formula of collection.dependents ?? []) {
      formula.outdated = true;
      this.#schedule(formula);
    }
    this.#listeners.notify(collection);
  }

  /** For once every collection has been released. */
  stop(): void {
    this.#dispatcher.stop();
  }
}
