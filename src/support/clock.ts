export type Cancel = () => void;

export interface Clock {
  /** Wall time in epoch milliseconds. It can jump, so never measure an age or a deadline with it. */
  now(): number;
  /** Milliseconds that only move forward. */
  monotonic(): number;
  after(delayMs: number, action: () => void): Cancel;
}

// Node fires a timeout that is longer than this at once.
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  after(delayMs, action) {
    const timer = setTimeout(action, Math.min(Math.max(delayMs, 0), MAX_TIMEOUT_MS));
    return () => clearTimeout(timer);
  },
};

/** Resolves after the delay, or early when the signal aborts. */
export function sleep(clock: Clock, delayMs: number, signal?: AbortSignal): Promise<void> {
  if (signal?.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const finish = (): void => {
      cancel();
      signal?.removeEventListener('abort', finish);
      resolve();
    };
    const cancel = clock.after(delayMs, finish);
    signal?.addEventListener('abort', finish);
  });
}

export function every(clock: Clock, periodMs: number, action: () => void): Cancel {
  const tick = (): void => {
    cancel = clock.after(periodMs, tick);
    action();
  };
  let cancel = clock.after(periodMs, tick);
  return () => cancel();
}

/** The outcome of `work`, or undefined once the delay has passed. `work` itself goes on. */
export function within<T>(clock: Clock, delayMs: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const cancel = clock.after(delayMs, () => resolve(undefined));
    work.finally(cancel).then(resolve, reject);
  });
}
