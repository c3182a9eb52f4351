import type { Clock } from './clock.ts';

export interface TimeLimit extends Disposable {
  /** Aborts when the time is up, or with the caller's own signal. */
  signal: AbortSignal;
  /** Whether it was the time that ran out. */
  readonly expired: boolean;
}

/** A deadline for one part of some work. Disposing of it stops its timer. Without a delay it never expires. */
export function timeLimit(clock: Clock, delayMs: number | undefined, outer?: AbortSignal): TimeLimit {
  const expiry = new AbortController();
  const cancel = delayMs === undefined ? undefined : clock.after(delayMs, () => expiry.abort());
  return {
    signal: outer ? AbortSignal.any([outer, expiry.signal]) : expiry.signal,
    get expired() {
      return expiry.signal.aborted;
    },
    [Symbol.dispose]: () => cancel?.(),
  };
}

/** Stops waiting for work that cannot itself be cancelled. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    work.finally(() => signal.removeEventListener('abort', abort)).then(resolve, reject);
  });
}
