import { getOrCreate } from '../../support/records.ts';

export const MAX_COUNTERS_PER_NAMESPACE = 200_000;
const IDLE_MS = 120_000;

/** The rate windows of one collection. */
interface Windows {
  clear(): void;
}

interface Share {
  /** Weak, as nothing says when a collection has ended. */
  windows: WeakRef<Windows>;
  counters: number;
  at: number;
}

/** Bounds the counters that all the rates of a namespace keep between their rounds. */
export class CounterQuota {
  readonly #byNamespace = new Map<string, Set<Share>>();
  readonly #shares = new WeakMap<Windows, Share>();

  /** Records what the windows hold now. If that does not fit, they are cleared and the answer is false. */
  admit(namespace: string, windows: Windows, counters: number, now: number): boolean {
    const shares = getOrCreate(this.#byNamespace, namespace, () => new Set<Share>());
    const own = this.#shares.get(windows) ?? { windows: new WeakRef(windows), counters: 0, at: now };
    const hasGrown = counters > own.counters;
    this.#shares.set(windows, Object.assign(own, { counters, at: now }));
    shares.add(own);
    if (!hasGrown) return true;
    const evict = (isDue: (share: Share) => boolean): boolean => {
      for (const share of [...shares].filter(isDue)) {
        share.windows.deref()?.clear();
        share.counters = 0;
        shares.delete(share);
      }
      return shares.values().reduce((total, share) => total + share.counters, 0) <= MAX_COUNTERS_PER_NAMESPACE;
    };
    if (evict((share) => !share.windows.deref()) || evict(({ at }) => now - at > IDLE_MS)) return true;
    evict((share) => share === own);
    return false;
  }
}
