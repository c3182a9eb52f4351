// tap's patterns take '42000m' for '42', '' for 0, and a longer list for a shorter one. These do not.
import type { Test } from 'tap';

/** Stands in a pattern for a value that a test cannot know, such as an age. */
export const ANY_NUMBER = Symbol('any finite number');

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null;
const isPlain = (value: unknown): value is Record<string, unknown> =>
  isObject(value) && Object.getPrototypeOf(value) === Object.prototype;

/** The part of `actual` that `pattern` names, with each wildcard in place of the value that it accepts. */
function select(actual: unknown, pattern: unknown): unknown {
  if (pattern instanceof RegExp) return typeof actual === 'string' && actual.search(pattern) >= 0 ? pattern : actual;
  if (pattern === ANY_NUMBER) return Number.isFinite(actual) ? pattern : actual;
  if (Array.isArray(actual))
    return Array.isArray(pattern) ? Array.from(actual, (item, index) => select(item, pattern[index])) : actual;
  if (!isPlain(pattern) || !isObject(actual) || Object.keys(pattern).length === 0) return actual;
  return Object.fromEntries(Object.entries(pattern).map(([key, wanted]) => [key, select(actual[key], wanted)]));
}

/**
 * Like `t.strictSame`, except that an object may have fields that the pattern leaves out, and that a RegExp accepts
 * the strings that it matches. A list must have exactly the pattern's items, and `{}` means an empty object.
 */
export function hasFields(t: Test, actual: unknown, pattern: unknown, message = 'has the fields'): boolean {
  t.currentAssert = hasFields;
  return t.strictSame(select(actual, pattern), pattern, message);
}

/** Asserts that `action` throws an error with these fields. */
export function throwsWith(t: Test, action: () => unknown, pattern: object, message = 'throws'): boolean {
  t.currentAssert = throwsWith;
  try {
    action();
  } catch (error) {
    return hasFields(t, error, pattern, message);
  }
  return t.fail(`${message}: nothing was thrown`);
}

/** Asserts that `promise` rejects with an error that has these fields. */
export function rejectsWith(
  t: Test,
  promise: Promise<unknown>,
  pattern: object,
  message = 'rejects',
): Promise<boolean> {
  return promise.then(
    () => t.fail(`${message}: the promise was fulfilled`),
    (error) => hasFields(t, error, pattern, message),
  );
}
