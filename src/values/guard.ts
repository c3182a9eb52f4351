// The one place where numbers become quantities. The HPA controller sums thousandths in an int64 and counts replicas
// in an int32; past either, it scales the wrong way.
import { formatMilli } from '../kube/quantity.ts';
import { MetricError } from '../support/errors.ts';

const MAX_INT64 = 2n ** 63n - 1n;
const MAX_INT32 = 2n ** 31n - 1n;

/** An autoscaler that reads a value. */
export interface Reader {
  targetValue: number | undefined;
  /** The most pods that it may multiply its ratio by; 1 where it only divides the value by its target. */
  pods: number;
}

/** Why a number must not be served, if it must not. */
export function validateValue(value: number): MetricError | undefined {
  if (value >= 0 && value !== Number.POSITIVE_INFINITY) return undefined;
  if (Number.isFinite(value)) {
    const what = 'the value is negative, which the HPA would take for an overflow and scale to its maximum';
    return new MetricError('InvalidValue', what, 'correct the query, or set min to 0');
  }
  const fix = 'look for a division by zero in the query, or a quantile of no samples';
  if (!Number.isNaN(value)) return new MetricError('InvalidValue', 'the value is infinite', fix);
  const whenIdle = 'if NaN from Prometheus means no load, set on-nan to zero, or for a rule --rules-on-nan=zero';
  return new MetricError('InvalidValue', 'the value is NaN', `${fix}; ${whenIdle}`);
}

/** Rounds to the nearest thousandth, except that a positive value stays positive. Throws what `validateValue` gives. */
export function toMilli(value: number): bigint {
  const refusal = validateValue(value);
  if (refusal) throw refusal;
  if (value === 0) return 0n;
  const whole = Math.floor(value);
  const milli = BigInt(whole) * 1000n + BigInt(Math.round((value - whole) * 1000));
  return milli > 0n ? milli : 1n;
}

/**
 * The maximum for each item of an answer, in thousandths. The controller sums External items before it takes
 * their ratio, and averages those of pods.
 */
export function ceilingFor(readers: readonly Reader[], items: number, summed: boolean): bigint {
  const count = BigInt(Math.max(items, 1));
  // The controller passes the sum through a float64, which rounds the last thousand or so up and over the edge.
  let ceiling = (MAX_INT64 - 2048n) / count;
  for (const { targetValue, pods } of readers) {
    if (!targetValue || targetValue < 0) continue;
    const largestRatio = (MAX_INT32 - 1n) / BigInt(Math.max(pods, 1));
    const limit = (toMilli(targetValue) * (largestRatio || 1n)) / (summed ? count : 1n);
    if (limit < ceiling) ceiling = limit;
  }
  return ceiling > 0n ? ceiling : 1n;
}

/** A quantity that saturates at the ceiling. Throws what `validateValue` gives. */
export function guardValue(value: number, ceiling = ceilingFor([], 1, true)): string {
  const milli = toMilli(value);
  if (milli <= ceiling) return formatMilli(milli);
  return formatMilli(ceiling >= 1_000_000n ? ceiling - (ceiling % 1000n) : ceiling);
}
