import type { Subject } from '../../collectors/collector.ts';
import { expandPlaceholders } from '../../collectors/placeholders.ts';
import { invalidConfiguration } from '../../support/errors.ts';

interface Span {
  kind: 'string' | 'identifier' | 'verbatim';
  start: number;
  end: number;
}

/** The pieces of PostgreSQL's lexical structure that decide what a quote means. The first that matches wins. */
const TOKENS: readonly [RegExp, Span['kind'] | undefined][] = [
  // A string goes on after a line break, and keeps its escapes.
  [/e'(?:[^'\\]|\\.|''|'[ \t\f]*(?:--[^\n\r]*)?[\n\r](?:\s|--[^\n\r]*[\n\r])*')*'?/isy, 'string'],
  [/'[^']*'?/y, 'string'],
  [/"[^"]*"?/y, 'identifier'],
  [/--[^\n\r]*/y, 'verbatim'],
  [/(\$(?:[a-z_\u0080-\uffff][\w\u0080-\uffff]*)?\$(?!\{)).*?(?:\1|$)/isy, 'verbatim'],
  [/[a-z_\u0080-\uffff](?:[\w\u0080-\uffff]|\$(?!\{))*/iy, undefined],
];

function endOfBlockComment(sql: string, start: number): number {
  const marks = /\/\*|\*\//g;
  marks.lastIndex = start;
  let depth = 0;
  for (let mark = marks.exec(sql); mark; mark = marks.exec(sql)) {
    depth += mark[0] === '/*' ? 1 : -1;
    if (depth === 0) return marks.lastIndex;
  }
  return sql.length;
}

function tokenAt(sql: string, start: number): { kind: Span['kind'] | undefined; end: number } {
  if (sql.startsWith('/*', start)) return { kind: 'verbatim', end: endOfBlockComment(sql, start) };
  for (const [pattern, kind] of TOKENS) {
    const sticky = new RegExp(pattern);
    sticky.lastIndex = start;
    if (sticky.test(sql)) return { kind, end: sticky.lastIndex };
  }
  return { kind: undefined, end: start + 1 };
}

function quotedSpans(sql: string): Span[] {
  const spans: Span[] = [];
  for (let start = 0; start < sql.length; ) {
    const { kind, end } = tokenAt(sql, start);
    if (kind) spans.push({ kind, start, end });
    start = end;
  }
  return spans;
}

function escapeFor(kind: Span['kind'] | undefined, value: string): string {
  // What a backslash means depends on the kind of string, and nothing can be escaped in a comment or in dollar quotes.
  if (kind === 'verbatim' ? !/^[\w.:-]*$/.test(value) : /[\\\p{Cc}]/u.test(value)) {
    throw invalidConfiguration(
      "a placeholder's value has characters that cannot be escaped where it stands in the query",
      'write the name into the query instead',
    );
  }
  if (kind === 'verbatim') return value;
  if (kind === 'identifier') return value.replaceAll('"', '""');
  const text = value.replaceAll("'", "''");
  return kind === 'string' ? text : `'${text}'`;
}

/** Expands placeholders so that their values stay text: escaped inside quotes, and a string literal outside them. */
export function expandSql(sql: string, subject: Subject): string {
  let spans: Span[] | undefined;
  return expandPlaceholders(sql, subject, (value, offset) => {
    spans ??= quotedSpans(sql);
    const kind = spans.find(({ start, end }) => start <= offset && offset < end)?.kind;
    if (kind === 'string' && sql[offset - 1] === '\\') return escapeFor('verbatim', value);
    return escapeFor(kind, value);
  });
}
