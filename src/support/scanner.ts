import { invalidConfiguration, type MetricError } from './errors.ts';

const QUOTED = /\s*('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")/sy;
const ESCAPES: Record<string, string> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };

/** Walks through a setting that has a syntax of its own. */
export class Scanner {
  readonly #text: string;
  readonly #setting: string;
  #position = 0;

  constructor(text: string, setting: string) {
    this.#text = text.trim();
    this.#setting = setting;
  }

  get done(): boolean {
    return this.#position >= this.#text.length;
  }

  /** Consumes a match of the sticky pattern, and gives its first group, or else all of it. */
  take(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#position;
    const match = pattern.exec(this.#text);
    if (!match) return undefined;
    this.#position = pattern.lastIndex;
    return match[1] ?? match[0];
  }

  /** Consumes the token, and any space before it, if it comes next. */
  skip(token: string): boolean {
    const rest = this.#text.slice(this.#position).trimStart();
    if (!rest.startsWith(token)) return false;
    this.#position = this.#text.length - rest.length + token.length;
    return true;
  }

  /** Consumes text in single or double quotes. An unknown escape stays, so that `'\d'` reaches a regular expression. */
  takeQuoted(): string | undefined {
    return this.take(QUOTED)
      ?.slice(1, -1)
      .replace(/\\(u[\da-fA-F]{4}|['"\\/bfnrt])/g, (_escape, code: string) =>
        code.length > 1 ? String.fromCharCode(Number.parseInt(code.slice(1), 16)) : (ESCAPES[code] ?? code),
      );
  }

  expect(token: string): void {
    if (!this.skip(token)) throw this.error(`lacks a "${token}"`, 'add it');
  }

  error(what: string, fix: string): MetricError {
    const where = this.done ? 'its end' : `character ${this.#position + 1}`;
    return invalidConfiguration(`${this.#setting} ${what} at ${where}`, fix);
  }
}
