import { invalidConfiguration, type MetricError } from '../../../support/errors.ts';

/** Datadog's own agent keeps a request below this, counting each query as `escapedLength` does. */
const MAX_REQUEST_LENGTH = 7000;
export const MAX_QUERIES = 35;

const TEMPLATE = /%%(.*?)%%/gs;
const CLOSERS = new Map([
  ['(', ')'],
  ['{', '}'],
  ['[', ']'],
]);

/** The values that the operator lets queries use. The key is the text between the percent signs. */
export type TemplateVariables = ReadonlyMap<string, string>;

export function escapedLength(query: string): number {
  return new URLSearchParams({ q: query }).toString().length - 'q='.length + 16;
}

export function hasTemplates(query: string): boolean {
  return query.search(TEMPLATE) >= 0;
}

export function expandTemplates(query: string, variables: TemplateVariables): string {
  return query.replace(TEMPLATE, (_match, name: string) => {
    const value = variables.get(name);
    if (value !== undefined) return value;
    const known = name === 'tag_kube_cluster_name' || name.startsWith('env_');
    const flag = name.startsWith('env_') ? `--datadog-template-env=${name.slice(4, 100)}` : '--datadog-cluster-name';
    throw invalidConfiguration(
      `the template %%${name.slice(0, 100)}%% is not available`,
      known ? `ask the operator for ${flag}` : 'use %%tag_kube_cluster_name%% or %%env_NAME%%',
      { flags: known ? flag : undefined },
    );
  });
}

function unparsable(what: string, fix: string): MetricError {
  return invalidConfiguration(`the Datadog query cannot be parsed: it has ${what}`, fix);
}

function checkBrackets(text: string): void {
  const open: string[] = [];
  for (const [character] of text.matchAll(/[(){}[\],]/g)) {
    if (CLOSERS.has(character)) {
      open.push(character);
    } else if (character === ',') {
      if (open.length === 0) throw unparsable('a comma outside all brackets', 'write one query for each metric');
    } else if (CLOSERS.get(open.pop() ?? '') !== character) {
      throw unparsable(`a "${character}" that closes nothing`, 'balance its brackets');
    }
  }
  if (open.length > 0) throw unparsable(`an unclosed "${open.at(-1)}"`, 'balance its brackets');
}

/**
 * Queries travel joined by commas and are told apart by position, so one that Datadog read as two, or as half of one,
 * would hand its neighbours each other's values. The errors quote no text, which may come from a template.
 */
export function checkQuery(query: string): void {
  if (query.trim() === '') throw invalidConfiguration('the Datadog query is empty', 'write a query');
  if (escapedLength(query) >= MAX_REQUEST_LENGTH) {
    throw invalidConfiguration(`the Datadog query is over ${MAX_REQUEST_LENGTH} characters once escaped`, 'shorten it');
  }
  const unquoted = query.replace(/'[^']*'|"[^"]*"/g, '');
  if (/['"]/.test(unquoted)) throw unparsable('an unclosed quote', 'balance its quotes');
  // Whether quotes hide brackets is up to Datadog's parser, so the query must hold together either way.
  checkBrackets(unquoted);
  checkBrackets(query);
}

/** Splits queries, in order, into requests within both limits. */
export function chunkQueries(queries: readonly string[], maxQueries = MAX_QUERIES): string[][] {
  const chunks: string[][] = [];
  let length = 0;
  for (const query of queries) {
    const last = chunks.at(-1);
    length += escapedLength(query);
    if (last && last.length < maxQueries && length < MAX_REQUEST_LENGTH) {
      last.push(query);
    } else {
      chunks.push([query]);
      length = escapedLength(query);
    }
  }
  return chunks;
}
