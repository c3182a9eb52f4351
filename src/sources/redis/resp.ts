import { MetricError } from '../../support/errors.ts';

/** An error reply. Its text is the server's, so it never reaches a tenant. */
export class ErrorReply extends Error {}

export type Reply = string | number | null | ErrorReply | Reply[];

const MAX_DEPTH = 8;
/** An item can take three bytes to send and fifty to hold. */
const MAX_ITEMS = 500_000;
const MAX_LINE_LENGTH = 64 * 1024;
const INTEGER = /^-?\d{1,19}$/;

export function encodeCommand(words: readonly string[]): string {
  return `*${words.length}\r\n${words.map((word) => `$${Buffer.byteLength(word)}\r\n${word}\r\n`).join('')}`;
}

function integer(text: string): number {
  if (!INTEGER.test(text)) throw new SyntaxError('a RESP integer is malformed');
  return Number(text);
}

/**
 * Decodes RESP2 as it arrives, and throws a SyntaxError for anything else. node-redis is not used because it allocates
 * an array of whatever length a server announces, so a few bytes from a tenant's server could exhaust the heap.
 */
export class ReplyDecoder {
  #chunks: Buffer[] = [];
  #bufferedBytes = 0;
  /** Counts the items of the reply that is being read. */
  #items = 0;
  /** The length of the bulk string that comes next, if one does. */
  #bulkLength: number | undefined;
  readonly #open: { items: Reply[]; length: number }[] = [];
  readonly #onReply: (reply: Reply) => void;

  constructor(onReply: (reply: Reply) => void) {
    this.#onReply = onReply;
  }

  write(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#bufferedBytes += chunk.length;
    if (this.#bufferedBytes < (this.#bulkLength ?? 0)) return;
    const data = Buffer.concat(this.#chunks);
    let position = 0;
    for (let next = this.#read(data, 0); next !== undefined; next = this.#read(data, position)) position = next;
    this.#chunks = [data.subarray(position)];
    this.#bufferedBytes = data.length - position;
  }

  /** Takes one line or bulk string and returns where the next starts, or undefined while it is incomplete. */
  #read(data: Buffer, start: number): number | undefined {
    if (this.#bulkLength !== undefined) {
      const end = start + this.#bulkLength;
      if (end + 2 > data.length) return undefined;
      if (data.toString('latin1', end, end + 2) !== '\r\n') throw new SyntaxError('a RESP string is too long');
      this.#bulkLength = undefined;
      this.#complete(data.toString('utf8', start, end));
      return end + 2;
    }
    const end = data.indexOf('\r\n', start);
    if (end < 0 && data.length - start > MAX_LINE_LENGTH) throw new SyntaxError('a RESP line is too long');
    if (end < 0) return undefined;
    this.#takeLine(data.toString('latin1', start, start + 1), data.toString('utf8', start + 1, end));
    return end + 2;
  }

  #takeLine(type: string, text: string): void {
    if (type === '+') return this.#complete(text);
    // Errors inside arrays are refused. No command used here returns them, and each would cost a stack trace.
    if (type === '-' && this.#open.length === 0) return this.#complete(new ErrorReply(text));
    if (type === ':') return this.#complete(integer(text));
    if (type !== '$' && type !== '*') throw new SyntaxError('not RESP');
    const length = integer(text);
    if (length < 0) return this.#complete(null);
    if (type === '$') this.#bulkLength = length;
    else if (length === 0) this.#complete([]);
    else if (this.#open.push({ items: [], length }) > MAX_DEPTH) throw new SyntaxError('a RESP reply is too deep');
  }

  #complete(reply: Reply): void {
    const parent = this.#open.at(-1);
    this.#items = parent ? this.#items + 1 : 0;
    if (!parent) return this.#onReply(reply);
    if (this.#items > MAX_ITEMS)
      throw new MetricError('LimitExceeded', `a reply of Redis has over ${MAX_ITEMS} items`, 'trim the stream');
    if (parent.items.push(reply) < parent.length) return;
    this.#open.pop();
    this.#complete(parent.items);
  }
}
