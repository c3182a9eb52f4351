const MAX_JSON_DEPTH = 100;

const [QUOTE, COMMA, COLON, BACKSLASH, OPEN_BRACE, CLOSE_BRACE, CASE_BIT] = [0x22, 0x2c, 0x3a, 0x5c, 0x7b, 0x7d, 0x20];

/** Measures a JSON text. The time and memory of parsing it follow the number of values more than the length. */
export class JsonScanner {
  readonly #text: string;
  readonly #maxValues: number;
  readonly #onMark: ((at: number) => void) | undefined;
  #state = { index: 0, depth: 0, values: 0, quoted: false };

  /** `onMark` gets the position of each bracket and comma. */
  constructor(text: string, maxValues: number, onMark?: (at: number) => void) {
    this.#text = text;
    this.#maxValues = maxValues;
    this.#onMark = onMark;
  }

  /** Scans up to this position, and returns the reason once the text is known to be over a limit. */
  scanTo(position: number): string | undefined {
    const text = this.#text;
    let { index, depth, values, quoted } = this.#state;
    for (const end = Math.min(position, text.length); index < end; index++) {
      const code = text.charCodeAt(index);
      if (code === QUOTE) quoted = !quoted;
      if (quoted) {
        index += Number(code === BACKSLASH);
        continue;
      }
      // Square brackets differ from braces in that one bit.
      const opens = Number((code | CASE_BIT) === OPEN_BRACE);
      const closes = Number((code | CASE_BIT) === CLOSE_BRACE);
      depth += opens - closes;
      values += opens + Number(code === COMMA || code === COLON);
      if (values > this.#maxValues) return `has over ${this.#maxValues} names and values`;
      if (depth > MAX_JSON_DEPTH) return `nests more than ${MAX_JSON_DEPTH} deep`;
      if (opens || closes || code === COMMA) this.#onMark?.(index);
    }
    this.#state = { index, depth, values, quoted };
    return undefined;
  }
}

export function findExcess(text: string, maxValues: number): string | undefined {
  return new JsonScanner(text, maxValues).scanTo(text.length);
}
