import { isRecord, own } from '../../support/records.ts';
import { type Evaluation, wrongValue } from './values.ts';

type Operation = (left: unknown, right: unknown, run: Evaluation) => unknown;

function arithmetic(sign: string, apply: (left: number, right: number) => number): Operation {
  return (left, right, run) => apply(run.number(left, `"${sign}"`), run.number(right, `"${sign}"`));
}

function integral(sign: string, apply: (left: bigint, right: bigint) => bigint, minRight?: number): Operation {
  return (left, right, run) =>
    Number(apply(BigInt(run.integer(left, `"${sign}"`)), BigInt(run.integer(right, `"${sign}"`, minRight))));
}

function divisor<T extends number | bigint>(value: T): T {
  if (Number(value) === 0) throw wrongValue('the expression divides by zero');
  return value;
}

/** A shift by more than 64 bits gives the same 64-bit result, and would only build a huge number. */
const toShiftCount = (bits: bigint): bigint => (bits < 64n ? bits : 64n);

/** Two quoted numbers are added rather than joined, because "12" and "3" would otherwise become 123. */
function add(left: unknown, right: unknown, run: Evaluation): unknown {
  const joins = typeof left === 'string' && typeof right === 'string';
  if (joins && (run.numeric(left) === undefined || run.numeric(right) === undefined)) return run.text(left + right);
  return run.number(left, '"+"') + run.number(right, '"+"');
}

function equal(left: unknown, right: unknown, run: Evaluation): boolean {
  run.spend(1);
  if (typeof left === 'number' || typeof right === 'number') return run.numeric(left) === run.numeric(right);
  if (Array.isArray(left) && Array.isArray(right)) {
    return left.length === right.length && left.every((item, index) => equal(item, right[index], run));
  }
  if (!isRecord(left) || !isRecord(right)) return (run.text(left) ?? left) === right;
  const names = run.listNames(left);
  return names.length === run.listNames(right).length && names.every((key) => equal(left[key], own(right, key), run));
}

function ordering(holds: (left: number | string, right: number | string) => boolean): Operation {
  return (left, right, run) => {
    const [a, b] = [run.numeric(left), run.numeric(right)];
    if (a !== undefined && b !== undefined) return holds(a, b);
    return typeof left === 'string' && typeof right === 'string' && holds(left, right);
  };
}

/** A comparison with a path that matches nothing is false, "!=" included. */
function equality(wanted: boolean): Operation {
  return (left, right, run) => left !== undefined && right !== undefined && equal(left, right, run) === wanted;
}

/** A higher rank binds tighter. The operators without `apply` are implemented in the parser. */
export const OPERATORS: Readonly<Record<string, { rank: number; apply?: Operation }>> = {
  '**': { rank: 6, apply: arithmetic('**', (a, b) => a ** b) },
  '*': { rank: 5, apply: arithmetic('*', (a, b) => a * b) },
  '/': { rank: 5, apply: arithmetic('/', (a, b) => a / divisor(b)) },
  '%': { rank: 5, apply: integral('%', (a, b) => a % divisor(b)) },
  '<<': { rank: 5, apply: integral('<<', (a, b) => BigInt.asIntN(64, a << toShiftCount(b)), 0) },
  '>>': { rank: 5, apply: integral('>>', (a, b) => a >> toShiftCount(b), 0) },
  '&': { rank: 5, apply: integral('&', (a, b) => a & b) },
  '&^': { rank: 5, apply: integral('&^', (a, b) => a & ~b) },
  '+': { rank: 4, apply: add },
  '-': { rank: 4, apply: arithmetic('-', (a, b) => a - b) },
  '|': { rank: 4, apply: integral('|', (a, b) => a | b) },
  '^': { rank: 4, apply: integral('^', (a, b) => a ^ b) },
  '==': { rank: 3, apply: equality(true) },
  '!=': { rank: 3, apply: equality(false) },
  '<': { rank: 3, apply: ordering((a, b) => a < b) },
  '<=': { rank: 3, apply: ordering((a, b) => a <= b) },
  '>': { rank: 3, apply: ordering((a, b) => a > b) },
  '>=': { rank: 3, apply: ordering((a, b) => a >= b) },
  '=~': { rank: 3 },
  '&&': { rank: 2 },
  '||': { rank: 1 },
};
