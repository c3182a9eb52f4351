// Every source here answers with a stamp: a number that says whose it is and when it was made. So each answer can be
// judged by itself, and one that is foreign, replaced or too old is a wrong value.
import { setTimeout as delay } from 'node:timers/promises';
import { parseQuantity } from '../../../src/kube/quantity.ts';

const SPAN = 1_000_000;
const EPOCH = Math.floor(Date.now() / 1000) - 10;
/** A stamp is made a little before the adapter receives it, and Prometheus scrapes once a second. */
const SLACK_S = 2;

const elapsed = () => Date.now() / 1000 - EPOCH;

export const stamp = (id: number) => id * SPAN + Math.floor(elapsed() * 10) / 10;
export const stampQuery = (id: number) => `vector(${id * SPAN} + (time() - ${EPOCH}))`;

export type Read = () => Promise<{ status: number; body: string }>;

export class Tally {
  reads = 0;
  failed = 0;
  readonly wrong: string[];
  /** A count for each kind of failure. */
  readonly failures = new Map<string, number>();

  constructor(wrong: string[] = []) {
    this.wrong = wrong;
  }

  fail(status: number, body: string): void {
    const kind = `${status} ${body.replaceAll(/\d+/g, 'N').slice(0, 240)}`;
    this.failed += 1;
    this.failures.set(kind, (this.failures.get(kind) ?? 0) + 1);
  }
}

export interface WitnessOptions {
  read: Read;
  id: number;
  maxAgeS: number;
  tally: Tally;
  /** For a Pods metric, the id of each pod that may be in an answer. */
  pods?: ReadonlyMap<string, number>;
}

/** Reads one metric steadily, and judges each answer. */
export class Witness {
  tally: Tally;
  /** When the newest value of the newest configuration was made, in `Date.now()`'s terms. */
  newest = 0;
  /** The status of the latest read. */
  status = 0;
  stopped = false;
  readonly #options: WitnessOptions;
  /** Oldest first. An edit leaves the earlier id right until the later one has been served once. */
  #ids: number[];

  constructor(options: WitnessOptions) {
    this.#options = options;
    this.#ids = [options.id];
    this.tally = options.tally;
  }

  /** Call it before the edit is made. */
  expect(id: number): void {
    this.#ids.push(id);
    this.newest = 0;
  }

  start(pauseMs: number): this {
    void (async () => {
      while (!this.stopped) {
        await this.#readOnce();
        await delay(pauseMs);
      }
    })();
    return this;
  }

  stop(): void {
    this.stopped = true;
  }

  async #readOnce(): Promise<void> {
    const { tally } = this;
    const askedAt = elapsed();
    const { status, body } = await this.#options.read().catch((error) => ({ status: 0, body: error.message }));
    if (this.stopped) return;
    this.status = status;
    tally.reads += 1;
    if (status !== 200) return tally.fail(status, body);
    const { items } = JSON.parse(body);
    if (items.length !== 1 && !(this.#options.pods && items.length > 1)) tally.wrong.push(`${body}: not one item`);
    for (const item of items) {
      const flaw = this.#flawOf(item, askedAt);
      if (flaw) tally.wrong.push(`${JSON.stringify(item)}: ${flaw}`);
    }
  }

  #flawOf(item: any, askedAt: number): string | undefined {
    const { pods, maxAgeS } = this.#options;
    const value = parseQuantity(item.value) ?? Number.NaN;
    const [id, madeAt] = [Math.floor(value / SPAN), value % SPAN];
    const ids = pods ? [pods.get(item.describedObject.name)] : this.#ids;
    if (!ids.includes(id)) return `its id is not one of [${ids.join()}]`;
    if (askedAt - madeAt > maxAgeS + SLACK_S) return `it is ${(askedAt - madeAt).toFixed(1)} s old`;
    if (madeAt > elapsed() + SLACK_S) return 'it is from the future';
    if (!pods) this.#ids = this.#ids.slice(this.#ids.indexOf(id));
    if (this.#ids.length === 1) this.newest = Math.max(this.newest, (madeAt + EPOCH) * 1000);
    return undefined;
  }
}
