import { invalidConfiguration } from '../support/errors.ts';

/** Accepts only names that need no escaping, for query languages in which a placeholder may be inside quotes or not. */
export function plainName(value: string): string {
  if (/^[\w.-]+$/.test(value)) return value;
  throw invalidConfiguration(
    `the name ${JSON.stringify(value)} cannot fill a placeholder in this query`,
    'use a name of letters, digits, "-", "_" and ".", or write the value into the query',
  );
}
