import type { MetricType } from '../collectors/collector.ts';
import type { MetricError } from '../support/errors.ts';
import { MultiMap } from '../support/multimap.ts';
import { conflictAmong, describedKey } from './conflicts.ts';
import type { Binding, Origin, Outcome } from './definition.ts';
import { perList } from './per-list.ts';

/**
 * One use of a definition. `outcome` is the binding itself, or the input through which its formula reads the
 * definition.
 */
export interface Usage {
  binding: Binding;
  outcome: Outcome;
}

/** Yields an outcome and, recursively, its inputs. */
export function* walkOutcomes(outcome: Outcome): Iterable<Outcome> {
  yield outcome;
  for (const input of outcome.inputs?.values() ?? []) yield* walkOutcomes(input);
}

/** Keeps one binding for each combination of target and `maxReplicas`, which is all that the value guard looks at. */
export function distinctReaders(bindings: readonly Binding[]): readonly Binding[] {
  if (bindings.length < 2) return bindings;
  const readerKey = ({ subject, targetValue, autoscaler }: Binding): string =>
    `${subject.targetType} ${targetValue} ${autoscaler?.maxReplicas}`;
  return [...new Map(bindings.map((binding) => [readerKey(binding), binding])).values()];
}

export function nameKey(namespace: string, name: string): string {
  return `${namespace}/${name.toLowerCase()}`;
}

function identityKey(namespace: string, type: MetricType, name: string, selectorText: string): string {
  return `${namespace}/${type}/${type === 'External' ? name.toLowerCase() : name}?${selectorText}`;
}

/** Returns a key that is equal for all the bindings that one request reaches. */
export function peerKey(binding: Binding): string {
  const { namespace, type, name } = binding.subject;
  return `${identityKey(namespace, type, name, binding.selectorText)} ${describedKey(binding)}`;
}

function originKeys(binding: Binding): Set<string> {
  const origins = [...walkOutcomes(binding)].flatMap(({ origin }) =>
    origin && origin.kind !== 'annotation' ? [origin] : [],
  );
  return new Set(origins.map(({ kind, name }) => `${binding.subject.namespace}/${kind}/${name}`));
}

/** Indexes every Binding by its name, by its name and selector, and by its origin. */
export class BindingIndex {
  readonly #byName = new MultiMap<Binding>();
  readonly #byIdentity = new MultiMap<Binding>();
  readonly #byOrigin = new MultiMap<Binding>();
  readonly #distinctReaders = perList(distinctReaders);
  readonly #conflictAmong = perList(conflictAmong);
  readonly #peers = perList((bindings: readonly Binding[]) =>
    Map.groupBy(
      bindings.filter(({ autoscaler }) => autoscaler),
      describedKey,
    ),
  );
  readonly #anyWaits = perList((bindings: readonly Binding[]) =>
    bindings.some(({ problem }) => problem?.reason === 'NotReady'),
  );

  add(binding: Binding): void {
    for (const [table, key] of this.#listKeys(binding)) table.add(key, binding);
  }

  remove(binding: Binding): void {
    for (const [table, key] of this.#listKeys(binding)) table.remove(key, binding);
  }

  *#listKeys(binding: Binding): Iterable<[MultiMap<Binding>, string]> {
    const { namespace, type, name } = binding.subject;
    yield [this.#byName, nameKey(namespace, name)];
    yield [this.#byIdentity, identityKey(namespace, type, name, binding.selectorText)];
    for (const key of originKeys(binding)) yield [this.#byOrigin, key];
  }

  /** Returns the bindings of this name, whatever their type, selector and letter case. */
  named(namespace: string, name: string): readonly Binding[] {
    return this.#byName.get(nameKey(namespace, name));
  }

  /** Returns the bindings of this name and selector, whatever object they describe. */
  withSelector(namespace: string, type: MetricType, name: string, selectorText: string): readonly Binding[] {
    return this.#byIdentity.get(identityKey(namespace, type, name, selectorText));
  }

  /** Like `withSelector`, but leaves out the bindings that the value guard cannot tell apart. */
  distinctReaders(...identity: Parameters<BindingIndex['withSelector']>): readonly Binding[] {
    return this.#distinctReaders(this.withSelector(...identity));
  }

  /** Returns whether any binding of this name is waiting for a watch to sync. */
  isAwaited(namespace: string, name: string): boolean {
    return this.#anyWaits(this.named(namespace, name));
  }

  /** Returns the bindings that the same request reaches. They include this one, unless it has been removed. */
  findPeers(binding: Binding): readonly Binding[] {
    const { namespace, type, name } = binding.subject;
    if (!binding.autoscaler) return [binding];
    return this.#peers(this.withSelector(namespace, type, name, binding.selectorText)).get(describedKey(binding)) ?? [];
  }

  findConflict(binding: Binding): MetricError | undefined {
    return this.#conflictAmong(this.findPeers(binding));
  }

  /** Returns the uses of an object's or a rule's definition, whether direct or through formulas. */
  findUsages(namespace: string, { kind, name }: Pick<Origin, 'kind' | 'name'>): Usage[] {
    return this.#byOrigin
      .get(`${namespace}/${kind}/${name}`)
      .flatMap((binding) =>
        [...walkOutcomes(binding)]
          .filter(({ origin }) => origin?.kind === kind && origin.name === name)
          .map((outcome) => ({ binding, outcome })),
      );
  }
}
