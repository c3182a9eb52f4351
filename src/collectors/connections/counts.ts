import { MetricError } from '../../support/errors.ts';

/** A count from a server's answer. One that is missing is an error, never zero. */
export function parseCount(value: unknown, field: string, source: string): number {
  if (typeof value === 'number' && Number.isInteger(value) && value >= 0) return value;
  const what = `the answer of ${source} has no count in ${field}`;
  throw new MetricError('BadResponse', what, 'check that the address is that of the right kind of server');
}
