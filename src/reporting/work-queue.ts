import { type Cancel, type Clock, every } from '../support/clock.ts';

/** Changes that come together are handled together. */
const GATHER_MS = 50;
/** Work pauses this often, so that reads go on during a pass over every definition. */
const SLICE_MS = 5;
const ALARM_RESOLUTION_MS = 1000;

export type Trigger = 'autoscaler' | 'definition' | 'collection' | 'leadership' | 'timer' | 'periodic';

export interface WorkQueueOptions {
  clock: Clock;
  /** Work waits until this is true. */
  ready(): boolean;
  handle(key: string, trigger: Trigger): void;
}

/** Keys to look at: soon, or at a set time. A key waits at most once in each way. */
export class WorkQueue {
  readonly #options: WorkQueueOptions;
  readonly #waiting = new Map<string, Trigger>();
  readonly #alarms = new Map<string, number>();
  readonly #stopTicking: Cancel;
  #cancelRun: Cancel | undefined;

  constructor(options: WorkQueueOptions) {
    this.#options = options;
    this.#stopTicking = every(options.clock, ALARM_RESOLUTION_MS, () => {
      const now = options.clock.monotonic();
      for (const [key, at] of this.#alarms) if (at <= now) this.add(key, 'timer');
    });
  }

  add(key: string, trigger: Trigger): void {
    if (!this.#waiting.has(key)) this.#waiting.set(key, trigger);
    this.#runAfter(GATHER_MS);
  }

  /** Within this time, and sooner if an earlier alarm is set. Handling a key clears its alarm. */
  addWithin(key: string, delayMs: number): void {
    const at = this.#options.clock.monotonic() + delayMs;
    if (at < (this.#alarms.get(key) ?? Infinity)) this.#alarms.set(key, at);
  }

  clear(): void {
    this.#waiting.clear();
    this.#alarms.clear();
  }

  stop(): void {
    this.clear();
    this.#stopTicking();
    this.#cancelRun?.();
  }

  #runAfter(delayMs: number): void {
    this.#cancelRun ??= this.#options.clock.after(delayMs, () => {
      this.#cancelRun = undefined;
      this.#run();
    });
  }

  #run(): void {
    const { clock } = this.#options;
    const deadline = clock.monotonic() + SLICE_MS;
    for (const [key, trigger] of this.#waiting) {
      if (!this.#options.ready()) return this.#runAfter(GATHER_MS);
      if (clock.monotonic() > deadline) return this.#runAfter(SLICE_MS);
      this.#waiting.delete(key);
      this.#alarms.delete(key);
      this.#options.handle(key, trigger);
    }
  }
}
