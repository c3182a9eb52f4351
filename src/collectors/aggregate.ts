import { MetricError } from '../support/errors.ts';

export type Aggregator = 'avg' | 'min' | 'max' | 'sum';

/** `found` names what the values are: "series", "JSON values". */
export function tooManyValues(count: number, found: string): MetricError {
  return new MetricError(
    'BadResponse',
    `${count} ${found} came back where one was expected`,
    'narrow the query, or set aggregator to sum, avg, min or max',
  );
}

/** Reduces one or more values to a single number. */
export function aggregate(values: readonly number[], aggregator: Aggregator | undefined, found: string): number {
  if (aggregator === undefined && values.length > 1) throw tooManyValues(values.length, found);
  if (aggregator === 'min') return values.reduce((least, value) => Math.min(least, value));
  if (aggregator === 'max') return values.reduce((most, value) => Math.max(most, value));
  const sum = values.reduce((total, value) => total + value);
  return aggregator === 'avg' ? sum / values.length : sum;
}
