import type { Smoothing } from '../definitions/definition.ts';

/** The average or the maximum of one series over a moving window. Times are milliseconds on any one clock. */
export class Smoother {
  readonly #smoothing: Smoothing;
  readonly #samples: { at: number; value: number }[] = [];
  #since: number | undefined;
  #interrupted = false;

  constructor(smoothing: Smoothing) {
    this.#smoothing = smoothing;
  }

  /** `covered` says whether samples have been coming for a whole window. */
  add(at: number, value: number): { value: number; covered: boolean } {
    const { kind, windowMs } = this.#smoothing;
    const start = at - windowMs;
    // A pause or a breaker reports its first miss and none after it.
    if (this.#interrupted) this.miss(at);
    this.#interrupted = false;
    this.#since ??= at;
    const firstKept = this.#samples.findIndex((sample) => sample.at > start);
    this.#samples.splice(0, firstKept < 0 ? this.#samples.length : firstKept);
    this.#samples.push({ at, value });
    let [sum, most] = [0, value];
    for (const sample of this.#samples) {
      sum += sample.value;
      most = Math.max(most, sample.value);
    }
    return { value: kind === 'max' ? most : sum / this.#samples.length, covered: this.#since <= start };
  }

  /** A sample was missed. Once the outage has emptied half the window, it must fill again to count as covered. */
  miss(at: number): void {
    this.#interrupted = true;
    if (at - (this.#samples.at(-1)?.at ?? at) > this.#smoothing.windowMs / 2) this.#since = undefined;
  }

  /** Whether every sample has left the window. */
  isSpent(at: number): boolean {
    return (this.#samples.at(-1)?.at ?? Number.NEGATIVE_INFINITY) <= at - this.#smoothing.windowMs;
  }
}
