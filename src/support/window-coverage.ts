/** A failed sample that is retried this soon hides too little to matter, even in a long window. */
const MAX_RETRY_GAP_MS = 30_000;

/** Tracks since when a series has been sampled with no gap that could hide load. */
export class WindowCoverage {
  readonly #windowMs: number;
  #since = Number.POSITIVE_INFINITY;
  #lastAt = Number.NEGATIVE_INFINITY;
  #lastGapMs = Number.POSITIVE_INFINITY;
  #missed = false;

  constructor(windowMs: number) {
    this.#windowMs = windowMs;
  }

  add(at: number): void {
    const gapMs = at - this.#lastAt;
    // A pause or a frozen process reports no failure, and shows only as a gap far longer than the one before.
    const maxGapMs = this.#missed
      ? Math.min(this.#windowMs / 10, MAX_RETRY_GAP_MS)
      : Math.max(this.#windowMs / 2, 3 * this.#lastGapMs);
    this.#since = gapMs > maxGapMs ? at : Math.min(this.#since, at);
    [this.#lastAt, this.#lastGapMs, this.#missed] = [at, gapMs, false];
  }

  /** Records that a sample was due, and could not be had. */
  miss(): void {
    this.#missed = true;
  }

  /** Records that load before the latest sample went uncounted. */
  restart(): void {
    this.#since = this.#lastAt;
  }

  /** Whether a window that begins at this time is covered. */
  covers(start: number): boolean {
    return this.#since <= start;
  }
}
