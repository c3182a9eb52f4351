import type { Clock } from '../support/clock.ts';
import { getOrCreate } from '../support/records.ts';

export type Job = () => Promise<void>;

interface Lane {
  key: string;
  waiting: Job[];
  running: number;
  /** Running, and started too recently to count as hung. */
  young: number;
}

export const LANE_LIMITS = { young: 16, youngForMs: 500, running: 128, overall: 1024 };

/**
 * Shares concurrency fairly. Each lane has its own limits, so one lane's hung jobs never hold up another's. Past the
 * overall limit, a lane with nothing running may still start one job.
 */
export class Lanes {
  readonly #clock: Clock;
  readonly #lanes = new Map<string, Lane>();
  #running = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** A job must not reject. */
  add(key: string, job: Job): void {
    const lane = getOrCreate(this.#lanes, key, () => ({ key, waiting: [], running: 0, young: 0 }));
    lane.waiting.push(job);
    this.#pump(lane);
  }

  #hasRoom({ young, running }: Lane): boolean {
    return (
      running === 0 ||
      (young < LANE_LIMITS.young && running < LANE_LIMITS.running && this.#running < LANE_LIMITS.overall)
    );
  }

  #pump(lane: Lane): void {
    while (lane.waiting.length > 0 && this.#hasRoom(lane)) {
      const job = lane.waiting.shift();
      if (job) this.#start(lane, job);
    }
    if (lane.running === 0) this.#lanes.delete(lane.key);
  }

  #start(lane: Lane, job: Job): void {
    let isYoung = true;
    const age = (): void => {
      if (isYoung) lane.young--;
      isYoung = false;
      this.#pump(lane);
    };
    lane.young++;
    lane.running++;
    this.#running++;
    const cancel = this.#clock.after(LANE_LIMITS.youngForMs, age);
    void job().finally(() => {
      cancel();
      lane.running--;
      this.#running--;
      age();
    });
  }
}
