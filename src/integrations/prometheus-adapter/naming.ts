import { RE2JS } from 're2js';

/** Literal text, or the number of a group. */
type Piece = string | number;

/** How a rule turns a series' name into a metric's. */
export interface Naming {
  /** Undefined for a series that the rule passes over. */
  rename(series: string): string | undefined;
  /** False when no series could be given this name, in any letter case. */
  mightGive(metric: string, utf8Names?: boolean): boolean;
  /** References in `as` to groups that the pattern lacks. They expand to nothing, as in Go. */
  unknownGroups: string[];
}

const REFERENCE = /\$(?:\$|\{(\w+)\}|(\w+))/g;

/** Throws for a pattern that RE2 refuses. */
export function compilePattern(pattern: string): RE2JS {
  return RE2JS.compile(pattern);
}

function groupNumber(name: string, pattern: RE2JS): number | undefined {
  if (/^(0|[1-9]\d*)$/.test(name)) return Number(name) <= pattern.groupCount() ? Number(name) : undefined;
  const named = pattern.namedGroups();
  return Object.hasOwn(named, name) ? named[name] : undefined;
}

/** Undefined when `as` is empty and the pattern has several groups to choose from. */
export function createNaming(pattern: RE2JS, as: string): Naming | undefined {
  if (as === '' && pattern.groupCount() > 1) return undefined;
  const text = as || `$${pattern.groupCount()}`;
  const pieces: Piece[] = [];
  const unknownGroups: string[] = [];
  let position = 0;
  for (const match of text.matchAll(REFERENCE)) {
    const name = match[1] ?? match[2];
    const piece = name === undefined ? '$' : groupNumber(name, pattern);
    if (piece === undefined) unknownGroups.push(match[0]);
    pieces.push(text.slice(position, match.index), piece ?? '');
    position = match.index + match[0].length;
  }
  pieces.push(text.slice(position));
  const possible = (group: string): RE2JS => {
    const shape = pieces.map((piece) => (typeof piece === 'string' ? RE2JS.quote(piece) : group)).join('');
    return RE2JS.compile(shape, RE2JS.CASE_INSENSITIVE);
  };
  const [classic, utf8] = [possible('[\\w:]*'), possible('.*')];
  return {
    unknownGroups,
    mightGive: (metric, utf8Names) => (utf8Names ? utf8 : classic).testExact(metric),
    rename(series) {
      const matcher = pattern.matcher(series);
      if (!matcher.find()) return undefined;
      return pieces.map((piece) => (typeof piece === 'string' ? piece : (matcher.group(piece) ?? ''))).join('');
    },
  };
}
