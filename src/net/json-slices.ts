import { setImmediate as nextTurn } from 'node:timers/promises';
import { findExcess, JsonScanner } from './json-size.ts';

/** Enough for 10,000 series of 20 labels. */
export const MAX_JSON_VALUES = 500_000;
/** JSON.parse takes a few milliseconds for this many characters, whatever they are. */
export const JSON_SLICE = 32 * 1024;

/** A value, or why there is none: a limit that the text is over, and otherwise its syntax. */
export type ParsedJson = { value: unknown } | { excess: string | undefined };

type Container = unknown[] | Record<string, unknown>;

/** An array or an object that has been opened. Its numbers are positions in the text. */
interface Frame {
  opener: number;
  /** The members before this comma or bracket are in `built`. */
  cut: number;
  comma: number;
  /** Only once it has proved too long to be left to its parent's slice. */
  built?: Container;
  /** Such a container within the current member. */
  inner?: { from: number; to: number; built: Container };
}

/** Puts a value together from runs of members. JSON.parse reads each run, and so judges all of the syntax. */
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

  /** The latest member goes alone, as it may be the long one. */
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

/** The same, with a turn of the event loop after each slice: one hostile megabyte would hold it for 150 ms. */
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
