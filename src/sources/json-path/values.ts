import { MetricError } from '../../support/errors.ts';
import { parseNumber } from '../../support/numbers.ts';
import { getOrCreate, isRecord } from '../../support/records.ts';

/** A JSON value, with its place in the document if it has one. `value` is undefined if a path matched nothing. */
export interface JsonNode {
  value: unknown;
  parent?: JsonNode;
  key?: string | number;
  /** True if the path names a member that does not exist. A filter that matches nothing does not set it. */
  absent?: boolean;
}

export const MAX_STEPS = 300_000;
const CHARACTERS_PER_STEP = 16;

/** One run of an expression over one document. Work that grows with the size of either is counted in steps. */
export class Evaluation {
  readonly root: JsonNode;
  readonly #names = new Map<object, string[]>();
  #steps = 0;

  constructor(document: unknown) {
    this.root = { value: document };
  }

  spend(steps: number): void {
    this.#steps += steps;
    if (this.#steps <= MAX_STEPS) return;
    throw new MetricError(
      'LimitExceeded',
      `the expression takes more than ${MAX_STEPS} steps on this document`,
      'use fewer "..", wildcards and nested filters, or serve a smaller document',
    );
  }

  /** Returns the value if it is a string, and counts steps for its length. */
  text(value: unknown): string | undefined {
    if (typeof value !== 'string') return undefined;
    this.spend(value.length / CHARACTERS_PER_STEP);
    return value;
  }

  /** Returns the value as a number, whether or not it is quoted. */
  numeric(value: unknown): number | undefined {
    if (typeof value === 'number') return value;
    const text = this.text(value);
    return text === undefined ? undefined : parseNumber(text);
  }

  /** The names are cached, because V8 sorts those of a large object each time they are listed. */
  listNames(record: Record<string, unknown>): string[] {
    const names = getOrCreate(this.#names, record, () => Object.keys(record));
    this.spend(names.length);
    return names;
  }

  /** The values in an array or an object. */
  members(value: unknown): unknown[] | undefined {
    const members = isRecord(value) ? this.listNames(value).map((name) => value[name]) : value;
    if (!Array.isArray(members)) return undefined;
    this.spend(members.length);
    return members as unknown[];
  }

  /** `operation` is what needs the number, such as `"*"` or `sqrt()`. It appears in the error. */
  number(value: unknown, operation: string): number {
    const number = this.numeric(value);
    if (number === undefined) throw wrongValue(`${operation} needs a number and got ${describeKind(value)}`);
    return number;
  }

  integer(value: unknown, operation: string, min = Number.MIN_SAFE_INTEGER): number {
    const number = this.number(value, operation);
    if (!Number.isSafeInteger(number)) throw wrongValue(`${operation} needs a whole number`);
    if (number < min) throw wrongValue(`${operation} needs a number of at least ${min}`);
    return number;
  }

  /** Zero, null, and whatever is empty or missing are false. */
  isTruthy(value: unknown): boolean {
    return Array.isArray(value) ? value.length > 0 : Boolean(this.members(value)?.length ?? value);
  }
}

export type Expression = (current: JsonNode, run: Evaluation) => JsonNode;

/** Describes a value without quoting it. */
export function describeKind(value: unknown): string {
  if (value === undefined) return 'a path that matches nothing';
  if (value === null) return 'null';
  if (typeof value === 'string') return 'text';
  if (typeof value === 'object') return Array.isArray(value) ? 'an array' : 'an object';
  return `a ${typeof value}`;
}

export function wrongValue(what: string): MetricError {
  return new MetricError('BadResponse', what, 'compare the expression with what the endpoint serves');
}
