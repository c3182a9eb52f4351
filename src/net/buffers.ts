import type { Clock } from '../support/clock.ts';
import { MetricError } from '../support/errors.ts';

interface Holder {
  chunks: Buffer[];
  bytes: number;
  since: number;
  refusal?: MetricError;
  source: string;
  drop(refusal: MetricError): void;
}

/**
 * Bounds the memory of all the bodies that are being received. Past the limit, the one that has held the most for the
 * longest is failed, so stalled and endless bodies go before a large one that arrives briskly.
 */
export class Buffers {
  readonly #clock: Clock;
  readonly #maxBytes: number;
  readonly #holders = new Set<Holder>();
  #bytes = 0;

  constructor(clock: Clock, maxBytes: number) {
    this.#clock = clock;
    this.#maxBytes = maxBytes;
  }

  /**
   * Holds a body until `use` has ended. Its `text` throws once the body has been dropped. `drop` must end the body,
   * which may be waiting for a chunk that never comes.
   */
  async hold<T>(
    body: AsyncIterable<Buffer>,
    source: string,
    drop: Holder['drop'],
    use: (text: () => string, bytes: number) => T | Promise<T>,
  ): Promise<T> {
    const holder: Holder = { chunks: [], bytes: 0, since: this.#clock.monotonic(), source, drop };
    this.#holders.add(holder);
    try {
      for await (const chunk of body) {
        if (holder.refusal) break;
        holder.chunks.push(chunk);
        holder.bytes += chunk.length;
        this.#bytes += chunk.length;
        while (this.#bytes > this.#maxBytes && this.#holders.size > 1) this.#evict();
      }
      if (holder.refusal) throw holder.refusal;
      const text = (): string => {
        if (holder.refusal) throw holder.refusal;
        return Buffer.concat(holder.chunks.splice(0)).toString('utf8');
      };
      return await use(text, holder.bytes);
    } finally {
      this.#release(holder);
    }
  }

  #evict(): void {
    const now = this.#clock.monotonic();
    const cost = ({ bytes, since }: Holder): number => bytes * (now - since + 1);
    const costliest = [...this.#holders].reduce((most, next) => (cost(next) > cost(most) ? next : most));
    const what = `the response of ${costliest.source} was dropped, as too many large or slow ones were arriving at once`;
    costliest.refusal = new MetricError('LimitExceeded', what, 'ask for less, or raise --max-response-size');
    this.#release(costliest);
    costliest.drop(costliest.refusal);
  }

  #release(holder: Holder): void {
    if (this.#holders.delete(holder)) this.#bytes -= holder.bytes;
    holder.chunks = [];
  }
}
