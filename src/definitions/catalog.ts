import type { Cancel, Clock } from '../support/clock.ts';
import { MetricError } from '../support/errors.ts';
import { Listeners } from '../support/listeners.ts';
import type { Logger } from '../support/logger.ts';
import { MultiMap } from '../support/multimap.ts';
import type { AnnotationWarning } from './annotations.ts';
import { BindingIndex, nameKey, walkOutcomes } from './binding-index.ts';
import { type AlwaysActive, type Autoscaler, type Binding, formatReference } from './definition.ts';
import { NOTHING, type Resolution, type Resolver } from './resolver.ts';

/** Says that the Bindings of one autoscaler, or of one always-active definition, have been replaced. */
export interface CatalogChange {
  autoscaler: Autoscaler | undefined;
  added: readonly Binding[];
  removed: readonly Binding[];
  warnings: readonly AnnotationWarning[];
}

export interface CatalogOptions {
  resolver: Resolver;
  standing(): Iterable<AlwaysActive>;
  clock: Clock;
  logger: Logger;
  maxDefinitionsPerNamespace: number;
}

type MetricOwner = Autoscaler | AlwaysActive;

interface ResolvedSource extends Resolution {
  source: MetricOwner;
}

// Resolving pauses this often, so that reads go on while a large namespace is resolved again.
const SLICE_MS = 10;
const STUCK_AFTER_MS = 120_000;
/** Entries over their namespace's limit wait under this key, which is no metric's name. */
const QUOTA_KEY = '';

function isAutoscaler(source: MetricOwner): source is Autoscaler {
  return 'metrics' in source;
}

function sourceKey(source: MetricOwner): string {
  return isAutoscaler(source)
    ? formatReference(source)
    : `${source.claim.origin?.kind}:${source.namespace}/${source.claim.origin?.name}`;
}

function summary({ bindings }: Resolution): string {
  const outcomes = bindings.flatMap((binding) => [...walkOutcomes(binding)]);
  const controls = bindings.map(({ mode, hold, inputNames }) => [mode, hold, inputNames]);
  return JSON.stringify([
    controls,
    outcomes.map(({ origin, definition, problem, warnings }) => [
      origin,
      definition?.answerKey,
      problem?.message,
      warnings?.map(({ key }) => key),
    ]),
  ]);
}

/** Returns the keys of the other names that an entry depends on, such as its formulas' inputs. */
function awaitedKeys({ source, bindings }: ResolvedSource): Set<string> {
  const names = bindings.flatMap(({ inputNames = [], problem }) =>
    problem?.reason === 'LimitExceeded' ? [QUOTA_KEY, ...inputNames] : inputNames,
  );
  return new Set(names.map((name) => nameKey(source.namespace, name)));
}

function countDefined({ bindings }: Resolution): number {
  return bindings.flatMap((binding) => [...walkOutcomes(binding)]).filter(({ definition }) => definition).length;
}

/** Holds the Binding of each metric of each autoscaler, and keeps it up to date as objects change. */
export class Catalog {
  readonly index = new BindingIndex();
  readonly #options: CatalogOptions;
  readonly #entries = new Map<string, ResolvedSource>();
  readonly #listeners = new Listeners<[change: CatalogChange]>();
  readonly #waiting = new Map<string, MetricOwner>();
  readonly #definedByNamespace = new Map<string, number>();
  readonly #awaiting = new MultiMap<ResolvedSource>();
  readonly #standingKeys = new Set<string>();
  #standingOutdated = true;
  #cancelTimer: Cancel | undefined;
  #running = false;
  #unflushedSince: number | undefined;

  constructor(options: CatalogOptions) {
    this.#options = options;
  }

  /** Whether every change so far has been resolved. */
  get settled(): boolean {
    return this.#waiting.size === 0 && !this.#standingOutdated;
  }

  /** Whether changes have been waiting for minutes with no attempt to resolve them. */
  get isStuck(): boolean {
    return this.#options.clock.monotonic() - (this.#unflushedSince ?? Infinity) > STUCK_AFTER_MS;
  }

  admits(namespace: string): boolean {
    return this.#options.resolver.admits(namespace);
  }

  subscribe(listener: (change: CatalogChange) => void): Cancel {
    return this.#listeners.add(listener);
  }

  *bindings(): Iterable<Binding> {
    for (const entry of this.#entries.values()) yield* entry.bindings;
  }

  *autoscalers(): Iterable<Resolution & { autoscaler: Autoscaler }> {
    for (const { source, bindings, warnings } of this.#entries.values()) {
      if (isAutoscaler(source)) yield { autoscaler: source, bindings, warnings };
    }
  }

  getResolution(autoscaler: Autoscaler): Resolution {
    return this.#entries.get(sourceKey(autoscaler)) ?? NOTHING;
  }

  /** Returns the binding's own error, or else its conflict with other bindings that the same request reaches. */
  getProblem(binding: Binding): MetricError | undefined {
    return binding.problem ?? this.index.findConflict(binding);
  }

  set(autoscaler: Autoscaler): void {
    this.#waiting.set(sourceKey(autoscaler), autoscaler);
    this.#flushSoon();
  }

  delete(autoscaler: Autoscaler): void {
    this.#replace(sourceKey(autoscaler), autoscaler, undefined);
  }

  /** Queues autoscalers to be resolved again: those that use one metric name, those of one namespace, or all. */
  invalidate(namespace?: string, metricName?: string): void {
    this.#standingOutdated = true;
    const entries =
      namespace !== undefined && metricName !== undefined
        ? this.#findUsers(namespace, metricName)
        : this.#entries.values();
    for (const { source } of entries)
      if (namespace === undefined || source.namespace === namespace) this.#enqueue(source);
    this.#flushSoon();
  }

  #findUsers(namespace: string, metricName: string): ResolvedSource[] {
    const keys = this.index
      .named(namespace, metricName)
      .map(({ autoscaler, origin }) =>
        autoscaler ? sourceKey(autoscaler) : `${origin?.kind}:${namespace}/${origin?.name}`,
      );
    return [
      ...keys.flatMap((key) => this.#entries.get(key) ?? []),
      ...this.#awaiting.get(nameKey(namespace, metricName)),
    ];
  }

  #enqueue(source: MetricOwner): void {
    const key = sourceKey(source);
    if (!this.#waiting.has(key)) this.#waiting.set(key, source);
  }

  #flushSoon(): void {
    this.#unflushedSince ??= this.#options.clock.monotonic();
    if (!this.#running) return;
    this.#cancelTimer ??= this.#options.clock.after(0, () => {
      this.#cancelTimer = undefined;
      this.flush(SLICE_MS);
    });
  }

  /** Resolves the queued entries, and stops once the time budget is spent. */
  flush(budgetMs = Number.POSITIVE_INFINITY): void {
    const { clock } = this.#options;
    const deadline = clock.monotonic() + budgetMs;
    this.#unflushedSince = undefined;
    if (this.#standingOutdated) this.#readStanding();
    for (const [key, source] of this.#waiting) {
      if (clock.monotonic() > deadline) return this.#flushSoon();
      this.#replace(key, source, this.#resolve(key, source));
    }
  }

  #resolve(key: string, source: MetricOwner): Resolution {
    const { resolver, logger } = this.#options;
    try {
      return isAutoscaler(source) ? resolver.resolve(source) : resolver.resolveStanding(source);
    } catch (error) {
      logger.error({ object: key, err: error }, 'resolving failed');
      return NOTHING;
    }
  }

  #readStanding(): void {
    this.#standingOutdated = false;
    const current = new Map([...this.#options.standing()].map((standing) => [sourceKey(standing), standing]));
    for (const key of this.#standingKeys) {
      const source = this.#entries.get(key)?.source ?? this.#waiting.get(key);
      if (source && !current.has(key)) this.#replace(key, source, undefined);
    }
    this.#standingKeys.clear();
    for (const [key, standing] of current) {
      this.#standingKeys.add(key);
      if (this.#waiting.has(key) || !this.#entries.has(key)) this.#waiting.set(key, standing);
    }
  }

  #withinLimit(namespace: string, next: Resolution, previous: Resolution): Resolution {
    const most = this.#options.maxDefinitionsPerNamespace;
    const others = (this.#definedByNamespace.get(namespace) ?? 0) - countDefined(previous);
    if (others + countDefined(next) <= most) return next;
    const problem = new MetricError(
      'LimitExceeded',
      `namespace ${namespace} is at its limit of ${most} metric definitions`,
      'remove some, or ask the operator to raise --max-definitions-per-namespace',
    );
    const refuse = (binding: Binding): Binding =>
      binding.definition ? { ...binding, definition: undefined, inputs: undefined, problem } : binding;
    return { ...next, bindings: next.bindings.map(refuse) };
  }

  #replace(key: string, source: MetricOwner, resolved: Resolution | undefined): void {
    this.#waiting.delete(key);
    const previous = this.#entries.get(key);
    const next = resolved && { ...this.#withinLimit(source.namespace, resolved, previous ?? NOTHING), source };
    const sameSource = previous && (previous.source === source || !isAutoscaler(source));
    if (next && sameSource && summary(next) === summary(previous)) return;
    if (previous) this.#forget(key, previous);
    if (next) this.#remember(key, next);
    this.#announce(source, next ?? NOTHING, previous ?? NOTHING);
  }

  #announce(source: MetricOwner, next: Resolution, previous: Resolution): void {
    const autoscaler = isAutoscaler(source) ? source : undefined;
    const change = { autoscaler, added: next.bindings, removed: previous.bindings, warnings: next.warnings };
    const { logger } = this.#options;
    this.#listeners.notifyEach(
      (err) => logger.error({ object: sourceKey(source), err }, 'following a change failed'),
      change,
    );
    const refused = this.#awaiting.get(nameKey(source.namespace, QUOTA_KEY));
    if (refused.length > 0 && countDefined(previous) > countDefined(next)) this.invalidate(source.namespace, QUOTA_KEY);
  }

  #remember(key: string, entry: ResolvedSource): void {
    this.#entries.set(key, entry);
    for (const binding of entry.bindings) this.index.add(binding);
    for (const awaited of awaitedKeys(entry)) this.#awaiting.add(awaited, entry);
    this.#count(entry, 1);
  }

  #forget(key: string, entry: ResolvedSource): void {
    this.#entries.delete(key);
    for (const binding of entry.bindings) this.index.remove(binding);
    for (const awaited of awaitedKeys(entry)) this.#awaiting.remove(awaited, entry);
    this.#count(entry, -1);
  }

  #count(entry: ResolvedSource, sign: 1 | -1): void {
    const { namespace } = entry.source;
    const defined = (this.#definedByNamespace.get(namespace) ?? 0) + sign * countDefined(entry);
    if (defined > 0) this.#definedByNamespace.set(namespace, defined);
    else this.#definedByNamespace.delete(namespace);
  }

  /** Nothing is resolved before `start`, so that no subscriber misses a change. */
  start(): void {
    this.#running = true;
    this.#flushSoon();
  }

  stop(): void {
    this.#running = false;
    this.#cancelTimer?.();
  }
}
