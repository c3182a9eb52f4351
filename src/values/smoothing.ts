import { WindowCoverage } from '../support/window-coverage.ts';
import type { Smoothing } from './options.ts';

/** The average or the maximum of one series over a moving window. Times are milliseconds on any one clock. */
export class Smoother {
  readonly #smoothing: Smoothing;
  readonly #samples: { at: number; value: number }[] = [];
  readonly #coverage: WindowCoverage;

  constructor(smoothing: Smoothing) {
    this.#smoothing = smoothing;
    this.#coverage = new WindowCoverage(smoothing.windowMs);
  }

  /** `covered` says whether samples have been coming for a whole window. */
  add(at: number, value: number): { value: number; covered: boolean } {
    const { kind, windowMs } = this.#smoothing;
    const start = at - windowMs;
    this.#coverage.add(at);
    const firstKept = this.#samples.findIndex((sample) => sample.at > start);
    this.#samples.splice(0, firstKept < 0 ? this.#samples.length : firstKept);
    this.#samples.push({ at, value });
    let [sum, max] = [0, value];
    for (const sample of this.#samples) {
      sum += sample.value;
      max = Math.max(max, sample.value);
    }
    return { value: kind === 'max' ? max : sum / this.#samples.length, covered: this.#coverage.covers(start) };
  }

  miss(): void {
    this.#coverage.miss();
  }

  /** Whether every sample has left the window. */
  isSpent(at: number): boolean {
    return (this.#samples.at(-1)?.at ?? Number.NEGATIVE_INFINITY) <= at - this.#smoothing.windowMs;
  }
}
