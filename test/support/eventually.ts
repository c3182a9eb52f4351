import { setTimeout as delay } from 'node:timers/promises';

export interface Patience {
  timeoutMs?: number;
  intervalMs?: number;
}

/** Thrown by a check that can never pass, such as one on a process that has exited. */
export class Hopeless extends Error {}

/** Polls until `check` gives something truthy, and returns that. A throw counts as "not yet". */
export async function eventually<T>(
  what: string,
  check: () => T | Promise<T>,
  { timeoutMs = 120_000, intervalMs = 250 }: Patience = {},
): Promise<Exclude<NonNullable<T>, false>> {
  const deadline = performance.now() + timeoutMs;
  for (let wait = 25; ; wait *= 2) {
    let last: string;
    try {
      const outcome = await check();
      if (outcome) return outcome as Exclude<NonNullable<T>, false>;
      last = String(outcome);
    } catch (error) {
      if (error instanceof Hopeless) throw error;
      last = error instanceof Error ? error.message : String(error);
    }
    if (performance.now() > deadline) throw new Error(`waited ${timeoutMs / 1000} s for ${what}; last saw: ${last}`);
    await delay(Math.min(wait, intervalMs));
  }
}

/** Rejects unless `check` stays truthy for the whole time. */
export async function consistently(what: string, check: () => unknown, forMs = 3000): Promise<void> {
  const end = performance.now() + forMs;
  do {
    if (!(await check())) throw new Error(`no longer true: ${what}`);
    await delay(250);
  } while (performance.now() < end);
}
