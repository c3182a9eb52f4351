import type { Collector, Reading } from '../collectors/collector.ts';
import type { Definition, ValueOptions } from '../definitions/definition.ts';
import type { Workload } from '../kube/workload.ts';
import type { Clock } from '../support/clock.ts';
import { formatDuration } from '../support/duration.ts';
import { MetricError } from '../support/errors.ts';
import { ReadPattern } from './read-pattern.ts';
import { numbersOf, type Sample, SampleSmoother, sampleOf, shapeSample } from './readings.ts';

/** What the source last answered. Times are monotonic unless they say otherwise. */
export interface Result {
  /** An error where the source answered that it has no data. */
  sample: Sample | MetricError;
  startedAt: number;
  /** When the numbers were true: earlier than `startedAt` where the source dates its samples. */
  measuredAt: number;
  expiresAt: number;
  /** `measuredAt` in epoch milliseconds. */
  timestamp: number;
}

/** A Result that may be served, shaped for one Definition. */
export interface Value extends Result {
  sample: Sample;
}

/** A formula's input: another collection and the options to read it with, or why there is none. */
export type Feed = { collection: Collection; options: ValueOptions } | MetricError;

/** When an attempt began, and for a formula, the bounds that its inputs put on the result. */
export interface Attempt {
  startedAt: number;
  measuredAt?: number;
  expiresAt?: number;
  provisional?: boolean;
}

// Clocks differ a little, and some sources stamp a bucket with its end.
const FUTURE_TOLERANCE_MS = 60_000;
const STALLED_AFTER_MS = 1000;

export const NOT_COLLECTED = new MetricError(
  'NotReady',
  'the first collection has not finished',
  'try again shortly; if this lasts, the source is slow or hangs',
);

/** One request to a source, repeated for as long as a Definition needs it, and what has come of it. */
export class Collection {
  readonly definition: Definition;
  readonly collector: Collector;
  /** The tenant whose share of concurrency it uses. */
  readonly namespace: string;
  readonly reads = new ReadPattern();
  users = 0;
  workload: Workload | undefined;
  feeds: ReadonlyMap<string, Feed> | undefined;
  /** The formulas that read it. */
  dependents: Set<Collection> | undefined;
  memory: Map<string, unknown> | undefined;

  result: Result | undefined;
  /** Of the latest attempt. */
  error: MetricError | undefined;
  failures = 0;
  /** When it last had a usable answer, or else began to try. */
  goodAt: number;
  /** From being due until its attempt has ended, waiting for its turn included. */
  busySince: number | undefined;
  lastStartedAt: number | undefined;
  latencyMs = 0;
  /** Has answered quickly on its own, so it may join a batch. */
  proven = false;
  /** Something has changed that the result does not reflect. */
  outdated = false;
  /** Not before this, after a failure. */
  retryAt: number | undefined;
  /** Ends the attempt in flight. */
  abort: (() => void) | undefined;
  /** Nobody here asks for it, and another replica keeps it warm. */
  dormant = false;
  /** Its condition as last told to those who report on it. */
  announced: string | undefined;
  #smoother: SampleSmoother | undefined;

  constructor(definition: Definition, collector: Collector, namespace: string, now: number) {
    this.definition = definition;
    this.collector = collector;
    this.namespace = namespace;
    this.goodAt = now;
  }

  /** The shortest window that it keeps, if any. */
  get windowMs(): number | undefined {
    const { plan, options } = this.definition;
    return options.smoothing ? Math.min(options.smoothing.windowMs, plan.windowMs ?? Infinity) : plan.windowMs;
  }

  get isPending(): boolean {
    return !this.result && !this.error;
  }

  /** Whether its latest refresh has failed, or has hung for long enough to count as failed. */
  isStalled(now: number): boolean {
    if (this.error || now - (this.busySince ?? now) > STALLED_AFTER_MS + 2 * this.latencyMs) return true;
    return this.feeds !== undefined && this.#inputsInUse().some((input) => input.isStalled(now));
  }

  /** Why its latest refresh failed; for a formula, also that of an input whose last good value it uses. */
  get failure(): MetricError | undefined {
    return this.error ?? this.#inputsInUse().find((input) => input.failure)?.failure;
  }

  get inputs(): Collection[] {
    return [...(this.feeds?.values() ?? [])].flatMap((feed) => (feed instanceof MetricError ? [] : [feed.collection]));
  }

  #inputsInUse(): Collection[] {
    return this.inputs.filter(({ result }) => result && result.expiresAt >= (this.result?.startedAt ?? 0));
  }

  /** Whether it has had no usable answer for longer than `max-age`. */
  isOverdue(now: number): boolean {
    return now - this.goodAt > this.definition.options.maxAgeMs;
  }

  succeed(reading: Reading, attempt: Attempt, clock: Clock): void {
    const { onEmpty, smoothing, maxAgeMs } = this.definition.options;
    const [now, wallNow] = [clock.monotonic(), clock.now()];
    const ageMs = reading.sampledAt === undefined ? 0 : wallNow - reading.sampledAt;
    if (!(ageMs > -FUTURE_TOLERANCE_MS)) {
      return this.fail(
        new MetricError(
          'BadResponse',
          'the source stamps its sample in the future',
          "check its clock and the adapter's",
        ),
        now,
      );
    }
    let sample = sampleOf(reading, onEmpty);
    if (sample instanceof MetricError) this.#smoother?.miss(now);
    else if (smoothing) sample = (this.#smoother ??= new SampleSmoother(smoothing)).add(attempt.startedAt, sample);
    if (attempt.provisional && !(sample instanceof MetricError)) sample = { ...sample, provisional: true };
    const measuredAt = Math.min(attempt.measuredAt ?? attempt.startedAt, now - ageMs);
    const expiresAt = Math.min(measuredAt + maxAgeMs, attempt.expiresAt ?? Infinity);
    this.result = {
      sample,
      startedAt: attempt.startedAt,
      measuredAt,
      expiresAt,
      timestamp: wallNow - (now - measuredAt),
    };
    this.error = undefined;
    this.failures = 0;
    if (!(sample instanceof MetricError) && numbersOf(sample).some(Number.isFinite)) this.goodAt = measuredAt;
  }

  fail(error: MetricError, now: number): void {
    this.error = error;
    this.failures++;
    this.#smoother?.miss(now);
    // A formula's inputs have already had their own max-age.
    if (this.feeds) this.result = undefined;
  }

  /** Drops what it knows, so that it can never be served once it is wanted again. */
  forget(): void {
    this.result = undefined;
    this.error = undefined;
    this.announced = undefined;
    this.failures = 0;
    this.retryAt = undefined;
    this.dormant = true;
  }

  /** The value to serve now, or why there is none. */
  valueFor(options: ValueOptions, now: number): Value | MetricError {
    const { result, error } = this;
    if (!result) return error ?? NOT_COLLECTED;
    if (result.sample instanceof MetricError) return error ?? result.sample;
    if (now > result.expiresAt) return this.#staleness(result, now);
    const sample = shapeSample(result.sample, options);
    return sample instanceof MetricError ? sample : { ...result, sample };
  }

  #staleness(result: Result, now: number): MetricError {
    const limit = `max-age (${formatDuration(this.definition.options.maxAgeMs)})`;
    if (this.error)
      return new MetricError('Stale', `the last good value is older than ${limit}: ${this.error.what}`, this.error.fix);
    if (this.feeds)
      return new MetricError('Stale', 'an input of the formula is older than max-age', "check that input's source");
    if (now - result.startedAt < this.definition.options.maxAgeMs) {
      return new MetricError(
        'Stale',
        `the source's newest sample is older than ${limit}`,
        'check that data still reaches the source, or raise max-age',
      );
    }
    return new MetricError(
      'Stale',
      `the last good value is older than ${limit}, and no refresh has finished`,
      "check that the source answers and that its backend's request budget is enough, or raise max-age",
    );
  }
}
