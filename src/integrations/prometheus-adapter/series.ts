import type { Backend } from '../../net/backend.ts';
import { parseJson } from '../../net/failures.ts';
import type { HttpClient } from '../../net/http.ts';
import { readData, readLabels, readList } from '../../sources/prometheus/answer.ts';
import { createStrictSender } from '../../sources/prometheus/partial.ts';
import { MetricError } from '../../support/errors.ts';
import { isPlainMetricName, isUtf8MetricName } from '../../support/prometheus-names.ts';
import { getOrCreate } from '../../support/records.ts';

/** For each series name, every label that any series of that name has. */
export type SeriesNames = ReadonlyMap<string, ReadonlySet<string>>;

const MAX_SERIES_LIST_BYTES = 512 * 2 ** 20;
const MAX_SERIES_NAMES = 50_000;

const MAX_PIECE_SIZE = 2 ** 20;

const [QUOTE, BACKSLASH, OPEN, CLOSE] = Buffer.from('"\\{}');

/** Splits a JSON object, as it arrives, into the objects directly inside it and what surrounds them. */
export class ObjectSplitter {
  readonly #onObject: (json: string) => void;
  /** What came before the first inner object, once there has been one. */
  #head: string | undefined;
  /** What has come since the last boundary of an inner object. */
  readonly #pending: Buffer[] = [];
  #depth = 0;
  #inString = false;
  #escaped = false;

  constructor(onObject: (json: string) => void) {
    this.#onObject = onObject;
  }

  /** The bytes that it holds on to. */
  get held(): number {
    return this.#pending.reduce((total, { length }) => total + length, 0);
  }

  /** The surrounding JSON, with one `{}` in place of a run of inner objects. */
  get outer(): string {
    return (this.#head === undefined ? '' : `${this.#head}{}`) + Buffer.concat(this.#pending).toString();
  }

  write(chunk: Buffer): void {
    let from = 0;
    for (let index = 0; index < chunk.length; index++) {
      const byte = chunk[index];
      if (!this.#isStructure(byte)) continue;
      if (byte === OPEN && ++this.#depth === 2) {
        const before = this.#take(chunk.subarray(from, index));
        this.#head ??= before;
        from = index;
      } else if (byte === CLOSE && --this.#depth === 1) {
        this.#onObject(this.#take(chunk.subarray(from, index + 1)));
        from = index + 1;
      }
    }
    this.#pending.push(chunk.subarray(from));
  }

  #isStructure(byte: number | undefined): boolean {
    if (this.#escaped) this.#escaped = false;
    else if (byte === QUOTE) this.#inString = !this.#inString;
    else if (!this.#inString) return true;
    else this.#escaped = byte === BACKSLASH;
    return false;
  }

  #take(last: Buffer): string {
    return (this.#pending.length === 0 ? last : Buffer.concat([...this.#pending.splice(0), last])).toString();
  }
}

export interface SeriesQuery {
  match: string;
  /** Epoch milliseconds. */
  start: number;
  backend: Backend;
  signal: AbortSignal;
}

async function readErrorBody(body: AsyncIterable<Buffer>): Promise<string> {
  let head = Buffer.alloc(0);
  for await (const chunk of body) if (head.length < MAX_PIECE_SIZE) head = Buffer.concat([head, chunk]);
  return head.toString();
}

/** Adds the series in a body to `names`, and returns the JSON around them. */
async function readSeries(
  body: AsyncIterable<Buffer>,
  { name: source, prometheus }: Backend,
  names: Map<string, Set<string>>,
): Promise<string> {
  const isUsable = prometheus?.utf8Names ? isUtf8MetricName : isPlainMetricName;
  const splitter = new ObjectSplitter((json) => {
    const { __name__: name = '', ...labels } = readLabels(parseJson(json, source), source);
    if (!isUsable(name)) return;
    const known = getOrCreate(names, name, () => new Set<string>());
    for (const label of Object.keys(labels)) known.add(label);
  });
  for await (const chunk of body) {
    splitter.write(chunk);
    if (splitter.held > MAX_PIECE_SIZE || names.size > MAX_SERIES_NAMES) {
      const what = `the series from ${source} have over ${MAX_SERIES_NAMES} names, or one is over 1 MiB`;
      throw new MetricError('LimitExceeded', what, 'narrow seriesQuery');
    }
  }
  return splitter.outer;
}

/** Streams the list, since rules such as the Helm chart's default ones match nearly every series of a cluster. */
export async function listSeriesNames(http: HttpClient, query: SeriesQuery): Promise<SeriesNames> {
  const { prometheus: _options, ...backend } = query.backend;
  const names = new Map<string, Set<string>>();
  const response = await createStrictSender()(query.backend, async (parameters) => {
    const { status, headers, body } = await http.stream({
      backend,
      path: '/api/v1/series',
      query: new URLSearchParams({ 'match[]': query.match, start: (query.start / 1000).toFixed(3), ...parameters }),
      signal: query.signal,
      maxBytes: MAX_SERIES_LIST_BYTES,
    });
    return {
      status,
      headers,
      body: await (status === 200 ? readSeries(body, query.backend, names) : readErrorBody(body)),
    };
  });
  readList(readData(response, query.backend, query.match) ?? [], backend.name);
  return names;
}
