import { isRecord } from '../../support/records.ts';
import { bessel, erf, erfc, erfcinv, erfinv, factorial, gamma } from './special-functions.ts';
import { type Evaluation, type JsonNode, wrongValue } from './values.ts';

type JsonFunction = (argument: JsonNode, run: Evaluation) => JsonNode;
type ValueFunction = (value: unknown, run: Evaluation) => unknown;

const PHI = (1 + Math.sqrt(5)) / 2;
const NULL: JsonNode = { value: null };

export const CONSTANTS: Readonly<Record<string, unknown>> = {
  e: Math.E,
  pi: Math.PI,
  phi: PHI,
  sqrt2: Math.SQRT2,
  sqrte: Math.sqrt(Math.E),
  sqrtpi: Math.sqrt(Math.PI),
  sqrtphi: Math.sqrt(PHI),
  ln2: Math.LN2,
  log2e: Math.LOG2E,
  ln10: Math.LN10,
  log10e: Math.LOG10E,
  true: true,
  false: false,
  null: null,
};

const FROM_MATH = [
  ...(['abs', 'cbrt', 'ceil', 'floor', 'sqrt', 'trunc', 'exp', 'expm1', 'log', 'log10', 'log1p', 'log2'] as const),
  ...(['acos', 'acosh', 'asin', 'asinh', 'atan', 'atanh', 'cos', 'cosh', 'sin', 'sinh', 'tan', 'tanh'] as const),
];

const CHEAP_MATH: Record<string, (x: number) => number> = {
  ...Object.fromEntries(FROM_MATH.map((name) => [name, Math[name]])),
  exp2: (x) => 2 ** x,
  logb: (x) => Math.floor(Math.log2(Math.abs(x))),
  rand: (x) => Math.random() * x,
  round: (x) => Math.sign(x) * Math.round(Math.abs(x)),
  roundtoeven: (x) => (Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x)),
};

const COSTLY_MATH: Record<string, (x: number) => number> = {
  erf,
  erfc,
  erfcinv,
  erfinv,
  gamma,
  j0: (x) => bessel(0, x).j,
  j1: (x) => bessel(1, x).j,
  y0: (x) => bessel(0, x).y,
  y1: (x) => bessel(1, x).y,
};

const TYPE_TESTS: Record<string, (value: unknown) => boolean> = {
  is_null: (value) => value === null,
  is_numeric: (value) => typeof value === 'number',
  is_int: (value) => Number.isInteger(value),
  is_uint: (value) => Number.isInteger(value) && Number(value) >= 0,
  is_float: (value) => typeof value === 'number' && !Number.isInteger(value),
  is_string: (value) => typeof value === 'string',
  is_bool: (value) => typeof value === 'boolean',
  is_array: Array.isArray,
  is_object: isRecord,
};

/** Builds sum() or avg(). Both give null for a missing value, which then counts as no data. */
function total(name: string, divide: boolean): ValueFunction {
  return (value, run) => {
    if (value === undefined || value === null) return null;
    const members = run.members(value) ?? [value];
    const sum = members.reduce<number>((subtotal, member) => subtotal + run.number(member, `${name}()`), 0);
    if (!divide) return sum;
    return members.length > 0 ? sum / members.length : null;
  };
}

function textFunction(convert: (text: string) => string): ValueFunction {
  return (value, run) => (typeof value === 'string' ? run.text(convert(run.text(value) ?? '')) : null);
}

function decodeBase64(text: string): string {
  if (!/^[A-Za-z0-9+/\r\n]*={0,2}\n?$/.test(text)) throw wrongValue('b64decode() got text that is not Base64');
  return Buffer.from(text, 'base64').toString();
}

function length(value: unknown, run: Evaluation): number {
  if (Array.isArray(value)) return value.length;
  const text = run.text(value);
  return text === undefined ? Number(value !== undefined) : Buffer.byteLength(text);
}

function numeric(table: Record<string, (x: number) => number>, steps: number): Record<string, ValueFunction> {
  const entries = Object.entries(table).map(([name, apply]): [string, ValueFunction] => [
    name,
    (value, run) => {
      run.spend(steps);
      return apply(run.number(value, `${name}()`));
    },
  ]);
  return Object.fromEntries(entries);
}

const VALUE_FUNCTIONS: Record<string, ValueFunction> = {
  ...numeric(CHEAP_MATH, 0),
  ...numeric(COSTLY_MATH, 1000),
  ...Object.fromEntries(
    Object.entries(TYPE_TESTS).map(([name, test]) => [
      name,
      (value: unknown) => (value === undefined ? null : test(value)),
    ]),
  ),
  avg: total('avg', true),
  sum: total('sum', false),
  b64decode: textFunction(decodeBase64),
  b64encode: textFunction((text) => Buffer.from(text).toString('base64')),
  b64encoden: textFunction((text) => Buffer.from(text).toString('base64').replaceAll('=', '')),
  factorial: (value, run) => factorial(run.integer(value, 'factorial()', 0)),
  pow10: (value, run) => Number(`1e${run.integer(value, 'pow10()')}`),
  randint: (value, run) => Math.floor(Math.random() * run.integer(value, 'randint()', 1)),
  not: (value, run) => !run.isTruthy(value),
};

/** A single match is not wrapped in an array, and is its own first and last. */
function itemAt(end: 0 | -1): JsonFunction {
  return (node) =>
    Array.isArray(node.value) ? { value: (node.value.at(end) as unknown) ?? null, parent: node } : node;
}

/** A path that does not exist gives null. If a misspelt one counted as 0, it would scale the workload down. */
function countFunction(count: ValueFunction): JsonFunction {
  return ({ value, absent }, run) => (absent ? NULL : { value: count(value, run) });
}

/** The functions, by lower-case name. Each takes one argument. */
export const FUNCTIONS: Readonly<Record<string, JsonFunction>> = {
  ...Object.fromEntries(
    Object.entries(VALUE_FUNCTIONS).map(([name, apply]): [string, JsonFunction] => [
      name,
      ({ value }, run) => ({ value: apply(value, run) }),
    ]),
  ),
  length: countFunction(length),
  size: countFunction((value, run) => run.members(value)?.length ?? 0),
  first: itemAt(0),
  last: itemAt(-1),
  key: ({ key }) => (typeof key === 'string' ? { value: key } : NULL),
  parent: ({ parent }) => parent ?? NULL,
  root: ({ value }, run) => (value === undefined ? NULL : run.root),
};
