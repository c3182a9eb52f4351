import { MetricError } from '../../support/errors.ts';
import { parseNumber } from '../../support/numbers.ts';
import { getOrCreate, isRecord } from '../../support/records.ts';

/** A JSON value, and where it stands if it comes from the document. `value` is undefined where a path matched nothing. */
export interface JsonNode {
  value: unknown;
  parent?: JsonNode;
  key?: string | number;
  /** The path names a member that is not there, which is not the same as a filter that nothing passes. */
  absent?: boolean;
}

export const MAX_STEPS = 300_000;
const CHARACTERS_PER_STEP = 16;

/** One run of an expression over one document. Everything that grows with either is paid for in steps. */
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

  /** The text of a string, paid for by its length. */
  text(value: unknown): string | undefined {
    if (typeof value !== 'string') return undefined;
    this.spend(value.length / CHARACTERS_PER_STEP);
    return value;
  }

  /** A number, quoted or not. */
  numeric(value: unknown): number | undefined {
    if (typeof value === 'number') return value;
    const text = this.text(value);
    return text === undefined ? undefined : parseNumber(text);
  }

  /** Remembered, as listing a large object sorts its names each time. */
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

  /** `user` names what needs the number: `"*"`, `sqrt()`. */
  number(value: unknown, user: string): number {
    const number = this.numeric(value);
    if (number === undefined) throw wrongValue(`${user} needs a number and got ${describeKind(value)}`);
    return number;
  }

  integer(value: unknown, user: string, least = Number.MIN_SAFE_INTEGER): number {
    const number = this.number(value, user);
    if (!Number.isSafeInteger(number)) throw wrongValue(`${user} needs a whole number`);
    if (number < least) throw wrongValue(`${user} needs a number of at least ${least}`);
    return number;
  }

  /** Zero, null, and whatever is empty or missing are false. */
  truth(value: unknown): boolean {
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
