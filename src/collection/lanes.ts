import type { Clock } from '../support/clock.ts';
import { getOrCreate } from '../support/records.ts';

export type Job = () => Promise<void>;

export interface LaneName {
  key: string;
  /** Its jobs come in waves, as at start-up or after an outage, and not spread out by their reads. */
  surges: boolean;
}

interface Lane extends LaneName {
  waiting: Job[];
  running: number;
  /** Running, and started too recently to count as hung. */
  young: number;
}

const LANE_LIMITS = { young: 16, youngForMs: 500, running: 128, youngInSurges: 48, overall: 1024 };

/**
 * Shares concurrency fairly. Each lane has its own limits, so one lane's hung jobs never hold up another's. Lanes that
 * surge also take turns under one limit: all at once, they would make a source slow and be judged by that slowness.
 * Past the overall limit, a lane with nothing running may still start one job.
 */
export class Lanes {
  readonly #clock: Clock;
  readonly #lanes = new Map<string, Lane>();
  readonly #turns = new Set<Lane>();
  #running = 0;
  #youngInSurges = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** A job must not reject. */
  add({ key, surges }: LaneName, job: Job): void {
    const lane = getOrCreate(this.#lanes, key, () => ({ key, surges, waiting: [], running: 0, young: 0 }));
    lane.waiting.push(job);
    this.#pump(lane);
  }

  #canStart({ waiting, young, running }: Lane): boolean {
    if (waiting.length === 0) return false;
    return (
      running === 0 ||
      (young < LANE_LIMITS.young && running < LANE_LIMITS.running && this.#running < LANE_LIMITS.overall)
    );
  }

  #pump(lane: Lane): void {
    if (lane.surges) this.#takeTurns(lane);
    else while (this.#canStart(lane)) this.#start(lane);
    if (lane.running === 0 && lane.waiting.length === 0) this.#lanes.delete(lane.key);
  }

  #takeTurns(joining: Lane): void {
    if (this.#canStart(joining)) this.#turns.add(joining);
    for (const lane of this.#turns) {
      if (this.#youngInSurges >= LANE_LIMITS.youngInSurges) return;
      this.#turns.delete(lane);
      if (this.#canStart(lane)) this.#start(lane);
      // Going to the back also brings the lane round again within this loop.
      if (this.#canStart(lane)) this.#turns.add(lane);
    }
  }

  #start(lane: Lane): void {
    const job = lane.waiting.shift();
    if (!job) return;
    let isYoung = true;
    const countYoung = (change: number): void => {
      lane.young += change;
      if (lane.surges) this.#youngInSurges += change;
    };
    const age = (): void => {
      if (isYoung) countYoung(-1);
      isYoung = false;
      this.#pump(lane);
    };
    countYoung(1);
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
