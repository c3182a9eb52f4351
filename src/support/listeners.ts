import type { Cancel } from './clock.ts';

type Listener<Args extends unknown[]> = (...args: Args) => void;

/** The subscribers to one kind of change. */
export class Listeners<Args extends unknown[] = []> {
  readonly #all = new Set<Listener<Args>>();

  add(listener: Listener<Args>): Cancel {
    this.#all.add(listener);
    return () => void this.#all.delete(listener);
  }

  notify(...args: Args): void {
    for (const listener of this.#all) listener(...args);
  }

  /** Like `notify`, but the other listeners are still called when one throws. */
  notifyEach(onError: (error: unknown) => void, ...args: Args): void {
    for (const listener of this.#all) {
      try {
        listener(...args);
      } catch (error) {
        onError(error);
      }
    }
  }
}
