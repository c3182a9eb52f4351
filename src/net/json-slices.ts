import { setImmediate as nextTurn } from 'node:timers/promises';
import { findExcess, JsonScanner } from './json-size.ts';

/** This is enough for 10,000 series of 20 labels. */
export const MAX_JSON_VALUES = 500_000;
/** JSON.parse takes a few milliseconds for this many characters, whatever they are. */
export const JSON_SLICE = 32 * 1024;

/** The parsed value, or a failure. `excess` names the limit that the text is over, and is undefined for bad syntax. */
export type ParsedJson = { value: unknown } | { excess: string | undefined };

type Container = unknown[] | Record<string, unknown>;

/** An array or an object that has been opened. Its numbers are positions in the text. */
interface Frame {
  opener: number;
  /** The members before this comma or bracket are in `built`. */
  cut: number;
  comma: number;
  /** The members parsed so far. It is set only for a container that is too long to be parsed with its parent. */
  built?: Container;
  /** A long container inside the current member, which has been parsed already. */
  inner?: { from: number; to: number; built: Container };
}

/** Builds a value from runs of members. JSON.parse reads each run, and so checks all of the syntax. */
class Assembler {
  readonly #text: string;
  readonly #slice: number;
  readonly #outside: Frame = { opener: -1, cut: -1, comma: -1 };
  readonly #open: Frame[] = [];

  constructor(text: string, slice: number) {
    this.#text = text;
    this.#slice = slice;
  }

  take(at: number): void {
    const mark = this.#text.charAt(at);
    if (mark === '[' || mark === '{') return void this.#open.push({ opener: at, cut: at, comma: at });
    const frame = this.#open.at(-1);
    if (!frame) throw new SyntaxError('a mark stands outside the value');
    if (at - frame.cut > this.#slice || (frame.built && mark !== ',')) this.#cut(frame, at);
    frame.comma = at;
    if (mark === ',') return;
    this.#open.pop();
    if (!frame.built) return;
    const parent = this.#open.at(-1) ?? this.#outside;
    if (parent.inner || Array.isArray(frame.built) !== (mark === ']')) throw new SyntaxError('brackets do not fit');
    parent.inner = { from: frame.opener, to: at + 1, built: frame.built };
  }

  finish(): unknown {
    if (this.#open.length > 0) throw new SyntaxError('a bracket is never closed');
    const value: unknown = JSON.parse(this.#between(-1, this.#text.length, this.#outside.inner));
    return this.#outside.inner?.built ?? value;
  }

  /** Parses the members up to `at`. The last one is parsed separately, because it may hold `inner`. */
  #cut(frame: Frame, at: number): void {
    if (frame.comma > frame.cut) this.#add(frame, frame.cut, frame.comma, undefined);
    this.#add(frame, frame.comma, at, frame.inner);
    frame.cut = at;
    frame.inner = undefined;
  }

  #add(frame: Frame, after: number, before: number, inner: Frame['inner']): void {
    const run = this.#between(after, before, inner);
    const bordersComma = this.#text[after] === ',' || this.#text[before] === ',';
    if (bordersComma && run.trim() === '') throw new SyntaxError('a member is missing');
    const built = (frame.built ??= this.#text[frame.opener] === '[' ? [] : {});
    if (Array.isArray(built)) {
      for (const item of JSON.parse(`[${run}]`) as unknown[]) built.push(inner?.built ?? item);
      return;
    }
    for (const [name, item] of Object.entries(JSON.parse(`{${run}}`) as Record<string, unknown>)) {
      // Assigning to "__proto__" would set the prototype.
      const value = inner?.built ?? item;
      Object.defineProperty(built, name, { value, enumerable: true, writable: true, configurable: true });
    }
  }

  #between(after: number, before: number, inner: Frame['inner']): string {
    const text = this.#text;
    return inner
      ? `${text.slice(after + 1, inner.from)}[]${text.slice(inner.to, before)}`
      : text.slice(after + 1, before);
  }
}

export function parseAtOnce(text: string, maxValues: number): ParsedJson {
  const excess = findExcess(text, maxValues);
  try {
    return excess ? { excess } : { value: JSON.parse(text.trimStart()) as unknown };
  } catch {
    return { excess: undefined };
  }
}

/** Parses in slices and yields to the event loop after each, because one hostile megabyte would block it for 150 ms. */
export async function parseInSlices(body: string, maxValues: number, slice = JSON_SLICE): Promise<ParsedJson> {
  const text = body.trimStart();
  const assembler = new Assembler(text, slice);
  const scanner = new JsonScanner(text, maxValues, (at) => assembler.take(at));
  try {
    for (let end = slice; end - slice < text.length; end += slice) {
      const excess = scanner.scanTo(end);
      if (excess) return { excess };
      await nextTurn();
    }
    return { value: assembler.finish() };
  } catch {
    return { excess: undefined };
  }
}
