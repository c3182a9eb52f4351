import { invalidConfiguration, type MetricError } from '../../support/errors.ts';

// This lexer knows just enough PromQL to insert text safely. It needs far less memory than the full parser.

export interface Token {
  kind: 'string' | 'unclosed' | 'comment' | 'word' | 'number' | 'symbol';
  text: string;
  from: number;
}

// Prometheus ends a comment at a carriage return too. An unclosed string takes the rest of its line, so that the line
// is scanned only once.
const TOKEN =
  /(?<string>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`)|(?<unclosed>["'`][^\n]*)|(?<comment>#[^\r\n]*)|(?<word>[A-Za-z_:][\w:]*)|(?<number>\.?\d(?:[eE][+-]\d|[\w.])*)|=~|!~|[^ \t\r\n]/g;
const KINDS = ['string', 'unclosed', 'comment', 'word', 'number'] as const;
const CLOSERS = new Map([
  ['(', ')'],
  ['[', ']'],
  ['{', '}'],
]);
const MAX_NESTING_DEPTH = 100;

export function tokenize(query: string): Token[] {
  return Array.from(query.matchAll(TOKEN), ({ 0: text, index: from, groups }) => ({
    kind: KINDS.find((kind) => groups?.[kind] !== undefined) ?? 'symbol',
    text,
    from,
  }));
}

/** Replaces comments with spaces, which keeps every position the same. */
export function blankComments(query: string): string {
  return query.replace(TOKEN, (text) => (text.startsWith('#') ? ' '.repeat(text.length) : text));
}

/** Describes a position for an error, as in ` at 1:5, near "..."`. It quotes nothing but the query. */
export function describePosition(query: string, offset: number): string {
  const lines = query.slice(0, offset).split('\n');
  const near = query.slice(offset).trim().slice(0, 24).replace(/\s+/g, ' ');
  return ` at ${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}, ${near === '' ? 'its end' : `near ${JSON.stringify(near)}`}`;
}

export function parseError(query: string, offset: number, cause?: string): MetricError {
  const what = `the query has a parse error${describePosition(query, offset)}${cause ? `: ${cause}` : ''}`;
  return invalidConfiguration(what, 'correct the PromQL');
}

/** Finds the first token that PromQL dialects split differently. After it, the end of a string is uncertain. */
export function findAmbiguousToken(tokens: readonly Token[]): Token | undefined {
  return tokens.find(({ kind, text }) =>
    kind === 'symbol' ? /[^ -~]|\\/.test(text) : kind === 'string' && text.endsWith('\\`'),
  );
}

/** Throws unless every string and bracket is closed, which keeps a query inside the parentheses put round it. */
export function checkBalance(query: string, tokens: readonly Token[]): void {
  const open: Token[] = [];
  for (const token of tokens) {
    const { kind, text, from } = token;
    if (kind === 'unclosed') throw parseError(query, from, 'the string is never closed');
    if (kind !== 'symbol') continue;
    if (CLOSERS.has(text) && open.push(token) > MAX_NESTING_DEPTH) {
      throw parseError(query, from, `brackets nest deeper than the limit of ${MAX_NESTING_DEPTH}`);
    }
    if (!')]}'.includes(text)) continue;
    const opener = open.pop();
    if (!opener) throw parseError(query, from, `"${text}" closes nothing`);
    if (CLOSERS.get(opener.text) !== text) throw parseError(query, opener.from, `"${opener.text}" is never closed`);
  }
  const unclosed = open.at(-1);
  if (unclosed) throw parseError(query, unclosed.from, `"${unclosed.text}" is never closed`);
}

/** Guesses whether a query gives a scalar. A wrong guess only fails the batch, and its queries then run alone. */
export function isScalar(tokens: readonly Token[]): boolean {
  let depthInScalarCall = 0;
  return tokens.every(({ kind, text }, index) => {
    if (depthInScalarCall > 0 || tokens[index - 1]?.text === 'scalar') {
      depthInScalarCall += Number(text === '(') - Number(text === ')');
      return true;
    }
    if (kind !== 'word') return text !== '{';
    const isFunction = text === 'scalar' || text === 'time' || text === 'pi';
    return isFunction ? tokens[index + 1]?.text === '(' : /^(inf|nan|bool|atan2)$/i.test(text);
  });
}
