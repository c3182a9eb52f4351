import { didYouMean } from '../../support/nearest.ts';
import { own } from '../../support/records.ts';
import { compileRegex } from '../../support/regex.ts';
import { Scanner } from '../../support/scanner.ts';
import { CONSTANTS, FUNCTIONS } from './functions.ts';
import { OPERATORS } from './operators.ts';
import { descendants, filter, isAbsent, member, type Selector, script, select, slice, wildcard } from './selectors.ts';
import type { Evaluation, Expression } from './values.ts';

const MAX_DEPTH = 32;
const MAX_REGEXES = 8;

const NUMBER = /\s*((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)/iy;
const INDEX = /\s*([+-]?\d{1,15})(?=\s*[:,\]])/y;
const WORD = /\s*([a-z_]\w*)/iy;
const OPERATOR = /\s*(\*\*|<<|>>|&\^|&&|\|\||[=!<>]=|=~|[-+*/%&|^<>])/y;
const BARE_NAME = /\s*([^\s,:'"()[\]][^,:'"()[\]]*)/y;
/** Outside an expression a name runs to the next "." or "[", so it may hold hyphens and spaces. */
const PATH_NAME = /[^.[\]]+/y;
const EXPRESSION_NAME = /[\p{L}\p{N}_@$]+/uy;

/** The values that an expression finds in a document. */
export type Query = (run: Evaluation) => unknown[];

function constant(value: unknown): Expression {
  return () => ({ value });
}

/** Compiles the dialect of the Go library ajson, in which paths hold expressions and expressions hold paths. */
class Parser extends Scanner {
  #depth = 0;
  #regexes = 0;
  /** Holds an operator that has been read but belongs to an outer expression, because its rank is too low. */
  #pendingOperator: string | undefined;

  segments(name: RegExp): Selector[][] {
    const segments: Selector[][] = [];
    for (;;) {
      if (this.take(/\.(?=\.)/y)) segments.push([descendants()]);
      if (this.take(/\.?\[/y)) segments.push(this.#union());
      else if (this.take(/\./y)) segments.push([this.#dotted(name)]);
      else return segments;
    }
  }

  #dotted(pattern: RegExp): Selector {
    const quoted = this.takeQuoted();
    if (quoted !== undefined) return member(quoted);
    const name = this.take(pattern) ?? this.take(/\*/y);
    if (name === undefined) throw this.error('lacks a name', 'put a name or "*" after the dot');
    return name === '*' ? wildcard() : member(name);
  }

  #union(): Selector[] {
    const union = [this.#selector()];
    while (this.skip(',')) union.push(this.#selector());
    this.expect(']');
    return union;
  }

  #selector(): Selector {
    if (this.skip('*')) return wildcard();
    if (this.skip('?')) return filter(this.expression());
    const bounds = [this.#bound()];
    while (bounds.length < 3 && this.skip(':')) bounds.push(this.#bound());
    if (bounds.length > 1) return slice(bounds.map((bound) => (typeof bound === 'string' ? constant(bound) : bound)));
    const [only] = bounds;
    if (only) return typeof only === 'string' ? member(only) : script(only);
    const name = this.takeQuoted() ?? this.take(BARE_NAME)?.trim();
    if (name === undefined) throw this.error('lacks a subscript', "write one like [0], ['name'], [*] or [?(@.up)]");
    return member(name);
  }

  #bound(): Expression | string | undefined {
    return this.skip('(') ? this.#parenthesised() : this.take(INDEX);
  }

  #parenthesised(): Expression {
    const inner = this.expression();
    this.expect(')');
    return inner;
  }

  #nested<T>(parse: () => T): T {
    if (++this.#depth > MAX_DEPTH) throw this.error(`nests more than ${MAX_DEPTH} deep`, 'simplify it');
    const parsed = parse();
    this.#depth--;
    return parsed;
  }

  expression(minRank = 1): Expression {
    return this.#nested(() => {
      let left = this.#operand();
      for (;;) {
        const sign = this.#pendingOperator ?? this.take(OPERATOR);
        const rank = own(OPERATORS, sign ?? '')?.rank ?? 0;
        this.#pendingOperator = rank < minRank ? sign : undefined;
        if (sign === undefined || rank < minRank) return left;
        left = sign === '=~' ? this.#match(left) : binary(sign, left, this.expression(sign === '**' ? rank : rank + 1));
      }
    });
  }

  #match(subject: Expression): Expression {
    const quoted = this.takeQuoted();
    if (quoted === undefined) throw this.error('lacks a quoted pattern', `write it like @.name =~ '^orders'`);
    if (++this.#regexes > MAX_REGEXES) throw this.error(`has over ${MAX_REGEXES} patterns`, 'join them with "|"');
    const regex = compileRegex(quoted, 'the pattern after "=~"');
    return (current, run) => {
      const { value } = subject(current, run);
      if (typeof value !== 'string') return { value: false };
      run.spend(5 + (value.length * regex.programSize()) / 8);
      return { value: regex.test(value) };
    };
  }

  #operand(): Expression {
    if (this.skip('(')) return this.#parenthesised();
    const prefix = this.take(/\s*([-+!])/y);
    if (prefix)
      return prefixed(
        prefix,
        this.#nested(() => this.#operand()),
      );
    const anchor = this.take(/\s*([$@])/y);
    if (anchor) return pathValue(anchor === '$', this.segments(EXPRESSION_NAME));
    const number = this.take(NUMBER);
    if (number) return constant(Number(number));
    const quoted = this.takeQuoted();
    return quoted === undefined ? this.#named() : constant(quoted);
  }

  #named(): Expression {
    const name = this.take(WORD)?.toLowerCase();
    if (name === undefined) throw this.error('lacks a value', 'put a path, a number or quoted text there');
    if (!this.skip('(')) {
      if (Object.hasOwn(CONSTANTS, name)) return constant(CONSTANTS[name]);
      throw this.error(
        `has the unknown word "${name}"`,
        `start a path with "$", and write a hyphenated name as $['a-b']`,
      );
    }
    const apply = own(FUNCTIONS, name);
    if (!apply) throw this.error(`calls the unknown function "${name}"`, didYouMean(name, Object.keys(FUNCTIONS)));
    const argument = this.#parenthesised();
    return (current, run) => {
      run.spend(1);
      return apply(argument(current, run), run);
    };
  }

  finish(): void {
    if (!this.done) throw this.error('cannot be read', 'check its brackets, quotes and operators');
  }
}

function prefixed(sign: string, operand: Expression): Expression {
  return (current, run) => {
    run.spend(1);
    const { value } = operand(current, run);
    return { value: sign === '!' ? !run.isTruthy(value) : run.number(value, `"${sign}"`) * (sign === '-' ? -1 : 1) };
  };
}

function binary(sign: string, left: Expression, right: Expression): Expression {
  const apply = own(OPERATORS, sign)?.apply;
  return (current, run) => {
    run.spend(1);
    const { value } = left(current, run);
    if (apply) return { value: apply(value, right(current, run).value, run) };
    const decisive = sign === '||';
    return { value: run.isTruthy(value) === decisive ? decisive : run.isTruthy(right(current, run).value) };
  };
}

/** In an expression, several matches are an array. */
function pathValue(fromRoot: boolean, segments: Selector[][]): Expression {
  return (current, run) => {
    const nodes = select(segments, fromRoot ? run.root : current, run);
    if (nodes.length > 1) return { value: nodes.map(({ value }) => value) };
    return nodes[0] ?? { value: undefined, absent: fromRoot && isAbsent(segments, run) };
  };
}

/** Compiles a `json-key`. Throws a MetricError if it is invalid. */
export function compilePath(text: string): Query {
  const parser = new Parser(text, 'json-key');
  if (!parser.take(/[$@]/y)) throw parser.error('lacks its "$"', 'write it like $.queue.length');
  const segments = parser.segments(PATH_NAME);
  parser.finish();
  return (run) => select(segments, run.root, run).map(({ value }) => value);
}

/** Compiles a `json-eval`. Throws a MetricError if it is invalid. */
export function compileExpression(text: string): Query {
  const parser = new Parser(text, 'json-eval');
  const expression = parser.expression();
  parser.finish();
  return (run) => [expression(run.root, run).value];
}
