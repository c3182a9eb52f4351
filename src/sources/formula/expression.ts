import { Environment } from '@marcbachmann/cel-js';
import { errorMessage, invalidConfiguration, type MetricError } from '../../support/errors.ts';
import { didYouMean } from '../../support/nearest.ts';

export interface Expression {
  /** The variables that appear outside `default(...)`. The formula fails if one of them does. */
  required: ReadonlySet<string>;
  /** `values` are in the order of the variables, with NaN for one that has failed. */
  evaluate(this: void, values: readonly number[]): number;
}

const MAX_VARIABLES = 16;
const MAX_ARGUMENTS = 8;
const MAX_NESTING_DEPTH = 32;
const NAME = /^[A-Za-z_]\w*$/;
// Strings, lists and member calls are not accepted as tokens, which keeps CEL's regexes and loops out of reach.
const TOKEN =
  /\s*(?:(?<name>[A-Za-z_]\w*)|(?<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)|(?<sign>&&|\|\||[<>=!]=|[-+*/%<>!?:(),]))/y;
const UNARY = { ceil: Math.ceil, floor: Math.floor, round: Math.round, abs: Math.abs };
const FUNCTIONS = ['min', 'max', 'default', ...Object.keys(UNARY)];

type Token = Partial<Record<'name' | 'number' | 'sign', string>>;

function formulaError(what: string, fix: string): MetricError {
  return invalidConfiguration(`the formula ${what}`, fix);
}

function tokenize(text: string): Token[] {
  const tokens: Token[] = [];
  for (let position = 0; position < text.length; position = TOKEN.lastIndex) {
    TOKEN.lastIndex = position;
    const groups = TOKEN.exec(text)?.groups;
    if (!groups) {
      const offset = position + text.slice(position).search(/\S/);
      throw formulaError(
        `has an unexpected ${JSON.stringify(text[offset])} at character ${offset + 1}`,
        'use only numbers, inputs, operators and functions',
      );
    }
    tokens.push(groups);
  }
  return tokens;
}

export function createEnvironment(): Environment {
  const environment = new Environment({ limits: { maxDepth: MAX_NESTING_DEPTH } });
  for (let index = 0; index < MAX_VARIABLES; index++) environment.registerVariable(`v${index}`, 'double');
  for (const [name, apply] of Object.entries(UNARY))
    environment.registerFunction(`${name}(double): double`, (value: number) => apply(value));
  for (let count = 1; count <= MAX_ARGUMENTS; count++) {
    const signature = `(${Array.from({ length: count }, () => 'double').join(', ')}): double`;
    environment.registerFunction(`min${signature}`, (...values: number[]) => Math.min(...values));
    environment.registerFunction(`max${signature}`, (...values: number[]) => Math.max(...values));
  }
  environment.registerFunction('default(double, double): double', (value: number, otherwise: number) =>
    Number.isNaN(value) ? otherwise : value,
  );
  return environment.registerOperator('double % double', (left: number, right: number) => left % right);
}

function translateName(name: string, next: Token | undefined, variables: readonly string[]): string {
  if (next?.sign === '(') {
    if (FUNCTIONS.includes(name.toLowerCase())) return name.toLowerCase();
    throw formulaError(`calls the unknown function "${name}"`, didYouMean(name, FUNCTIONS));
  }
  if (variables.includes(name)) return `v${variables.indexOf(name)}`;
  if (name === 'true' || name === 'false') return name;
  throw formulaError(`uses "${name}", which is not among its inputs`, didYouMean(name, variables));
}

function hasDefault(tokens: readonly Token[], index: number): boolean {
  return tokens[index - 2]?.name?.toLowerCase() === 'default' && tokens[index - 1]?.sign === '(';
}

function floatLiteral(text: string): string {
  const value = Number(text);
  if (!Number.isFinite(value)) throw formulaError('has a number that is too large', 'use a smaller one');
  return value.toExponential().replace(/^(\d)e/, '$1.0e');
}

/** Translates a formula to CEL and compiles it. Throws a MetricError if it is invalid. */
export function compileExpression(environment: Environment, text: string, variables: readonly string[]): Expression {
  const misnamed = variables.find((variable) => !NAME.test(variable));
  if (misnamed !== undefined)
    throw formulaError(`has an input called "${misnamed}"`, 'name variables with letters, digits and "_"');
  const tokens = tokenize(text.trim());
  const required = new Set<string>();
  const words = tokens.map(({ name, number, sign = '' }, index) => {
    if (number !== undefined) return floatLiteral(number);
    if (name === undefined) return sign;
    const word = translateName(name, tokens[index + 1], variables);
    if (word === 'default' && (!variables.includes(tokens[index + 2]?.name ?? '') || tokens[index + 3]?.sign !== ',')) {
      throw formulaError('gives default something other than an input', 'write default(input, value)');
    }
    if (/^v\d/.test(word) && !hasDefault(tokens, index)) required.add(name);
    return word;
  });
  const source = words.join(' ');
  const { valid, type, error } = environment.check(source);
  if (!valid) throw formulaError(`is not valid CEL: ${errorMessage(error).split('\n')[0]}`, 'correct the expression');
  if (type !== 'double') throw formulaError('gives true or false, not a number', 'write "condition ? 1 : 0"');
  const program = environment.parse(source);
  return {
    required,
    evaluate: (values) => Number(program(Object.fromEntries(values.map((value, index) => [`v${index}`, value])))),
  };
}
