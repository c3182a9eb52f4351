import { createRequire } from 'node:module';
import type { RE2JS } from 're2js';
import { invalidConfiguration, messageOf } from './errors.ts';

const LONGEST_PATTERN = 512;
const LARGEST_PROGRAM = 1000;

/** `test` searches, and `testExact` matches the whole text. Both cost up to the text's length times `programSize`. */
export type Regex = Pick<RE2JS, 'test' | 'testExact' | 'programSize'>;

/** A tenant's pattern in Go's syntax, which never backtracks. `setting` names it in the MetricError. */
export function compileRegex(pattern: string, setting: string): Regex {
  if (pattern.length > LONGEST_PATTERN) {
    throw invalidConfiguration(`${setting} is over ${LONGEST_PATTERN} characters long`, 'shorten it');
  }
  const library = createRequire(import.meta.url)('re2js') as { RE2JS: typeof RE2JS };
  let regex: Regex;
  try {
    regex = library.RE2JS.compile(pattern);
  } catch (error) {
    throw invalidConfiguration(`${setting} is invalid (${messageOf(error)})`, "write it in RE2's syntax");
  }
  if (regex.programSize() > LARGEST_PROGRAM) {
    throw invalidConfiguration(`${setting} is too complex`, 'use smaller repeat counts and fewer alternatives');
  }
  return regex;
}
