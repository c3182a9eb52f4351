import type { Clock } from '../support/clock.ts';
import { getOrCreate } from '../support/records.ts';

export type Job = () => Promise<void>;

export interface LaneName {
  key: string;
  /** Whether its jobs come due all at once, as they do at start-up and after an outage. */
  bursty: boolean;
}

interface Lane extends LaneName {
  waiting: Job[];
  running: number;
  /** How many of the running jobs started too recently to count as hung. */
  recent: number;
}

const LANE_LIMITS = { young: 16, recentForMs: 500, running: 128, recentInBurstyLanes: 48, overall: 1024 };

/**
 * Shares concurrency fairly. Each lane has its own limits, so one lane's hung jobs never hold up another's. Bursty
 * lanes also take turns under one shared limit, because together they would overload a source.
 * Past the overall limit, a lane with nothing running may still start one job.
 */
export class Lanes {
  readonly #clock: Clock;
  readonly #lanes = new Map<string, Lane>();
  readonly #turns = new Set<Lane>();
  #running = 0;
  #recentInBurstyLanes = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** A job must not reject. */
  add({ key, bursty }: LaneName, job: Job): void {
    const lane = getOrCreate(this.#lanes, key, () => ({ key, bursty, waiting: [], running: 0, recent: 0 }));
    lane.waiting.push(job);
    this.#drain(lane);
  }

  #canStart({ waiting, recent, running }: Lane): boolean {
    if (waiting.length === 0) return false;
    return (
      running === 0 ||
      (recent < LANE_LIMITS.young && running < LANE_LIMITS.running && this.#running < LANE_LIMITS.overall)
    );
  }

  #drain(lane: Lane): void {
    if (lane.bursty) this.#takeTurns(lane);
    else while (this.#canStart(lane)) this.#start(lane);
    if (lane.running === 0 && lane.waiting.length === 0) this.#lanes.delete(lane.key);
  }

  #takeTurns(joining: Lane): void {
    if (this.#canStart(joining)) this.#turns.add(joining);
    for (const lane of this.#turns) {
      if (this.#recentInBurstyLanes >= LANE_LIMITS.recentInBurstyLanes) return;
      this.#turns.delete(lane);
      if (this.#canStart(lane)) this.#start(lane);
      // A Set visits an entry that is added again, so the lane gets another turn in this same loop.
      if (this.#canStart(lane)) this.#turns.add(lane);
    }
  }

  #start(lane: Lane): void {
    const job = lane.waiting.shift();
    if (!job) return;
    let isRecent = true;
    const countRecent = (change: number): void => {
      lane.recent += change;
      if (lane.bursty) this.#recentInBurstyLanes += change;
    };
    const age = (): void => {
      if (isRecent) countRecent(-1);
      isRecent = false;
      this.#drain(lane);
    };
    countRecent(1);
    lane.running++;
    this.#running++;
    const cancel = this.#clock.after(LANE_LIMITS.recentForMs, age);
    void job().finally(() => {
      cancel();
      lane.running--;
      this.#running--;
      age();
    });
  }
}
