import type { Collection } from '../collection/collection.ts';
import { guardValue } from '../collection/guard.ts';
import { numbersOf } from '../collection/readings.ts';
import type { Store } from '../collection/store.ts';
import type { Binding, Outcome } from '../definitions/definition.ts';
import type { MetricState, ValueView } from '../definitions/value-view.ts';
import type { Cancel, Clock } from '../support/clock.ts';
import { MetricError } from '../support/errors.ts';
import { Listeners } from '../support/listeners.ts';
import type { Attachments } from './attachments.ts';
import { isOutageOverdue } from './outages.ts';

/** Changes exactly when some reader's state, and not merely its value, may have. */
function conditionOf(collection: Collection, now: number): string {
  const { result, error } = collection;
  const sample = result?.sample;
  if (!result || !sample) return `${error?.message}/${collection.isOverdue(now)}`;
  const numbers = sample instanceof MetricError ? [] : numbersOf(sample);
  const isSound = numbers.length > 0 && numbers.every((value) => value >= 0 && value < Infinity);
  if (isSound && !error && now <= result.expiresAt) return '';
  const flaw = sample instanceof MetricError ? sample.message : [numbers.some(Number.isFinite), isSound].join();
  return `${error?.message}/${collection.isOverdue(now)}/${flaw}/${now > result.expiresAt}`;
}

/** The state of each Definition, for status, Events and `explain`. Looking does not count as a read. */
export class Values implements ValueView {
  readonly #store: Store;
  readonly #attachments: Attachments;
  readonly #clock: Clock;
  readonly #listeners = new Listeners<[bindings: readonly Binding[]]>();

  constructor(store: Store, attachments: Attachments, clock: Clock) {
    this.#store = store;
    this.#attachments = attachments;
    this.#clock = clock;
    store.subscribe((collection) => {
      const condition = conditionOf(collection, clock.monotonic());
      if (collection.announced === condition) return;
      collection.announced = condition;
      const bindings = attachments.bindingsReading(collection);
      this.#listeners.notify(bindings);
    });
  }

  subscribe(listener: (bindings: readonly Binding[]) => void): Cancel {
    return this.#listeners.add(listener);
  }

  stateOf(outcome: Outcome): MetricState {
    const { definition, problem } = outcome;
    if (problem) return { phase: 'invalid', error: problem, fallback: false };
    const collection = definition && this.#store.find(definition);
    if (!collection || collection.isPending) return { phase: 'pending', fallback: false };
    const now = this.#clock.monotonic();
    const current = collection.valueFor(definition.options, now);
    const refreshError = collection.failure;
    if (current instanceof MetricError) {
      const fallback =
        definition.options.fallbackReplicas !== undefined &&
        isOutageOverdue(collection, this.#attachments.podsOf(outcome), now);
      return { phase: 'invalid', error: current, refreshError, fallback };
    }
    const numbers = numbersOf(current.sample);
    const divisor = current.sample.kind === 'pods' ? numbers.length : 1;
    const total = Math.min(
      numbers.reduce((sum, value) => sum + value / divisor, 0),
      Number.MAX_VALUE,
    );
    const { timestamp, measuredAt, sample } = current;
    return {
      phase: 'valid',
      value: guardValue(total),
      number: total,
      timestamp,
      ageMs: now - measuredAt,
      provisional: sample.provisional,
      refreshError,
      fallback: false,
    };
  }
}
