import { MetricError } from '../../support/errors.ts';
import { expectList, getField, type Send } from './driver.ts';
import { ErrorReply, type Reply } from './resp.ts';
import type { RunOnOwner } from './topology.ts';

// Redis has no command that counts a range of a stream, so entries are fetched with their bodies, a page at a time.

export interface GroupState {
  /** The group's item in XINFO GROUPS. */
  info: Reply;
  /** The stream's length at the same moment. */
  length: number;
}

const MEBIBYTE = 2 ** 20;
/** The first limits the bytes fetched to verify Redis's own lag. The second applies if that is missing or wrong. */
const [MAX_CHECKED_BYTES, MAX_COUNTED_BYTES] = [8 * MEBIBYTE, 64 * MEBIBYTE];
/** Small entries are charged as this much, since they cost more to parse than to fetch. */
const MIN_ENTRY_BYTES = 128;
const PAGE_BYTES = MEBIBYTE / 4;
/** Pages start with one entry and grow by this factor, as an entry may be of any size. */
const PAGE_GROWTH = 8;

/** Counts the entries after one ID, up to and including another. */
class RangeCounter {
  count = 0;
  bytes = 0;
  done = false;
  #after: string;
  #pageSize = 1;
  readonly #key: string;
  readonly #end: string;

  constructor(key: string, after: string, end: string) {
    [this.#key, this.#after, this.#end] = [key, after, end];
  }

  async readPage(send: Send): Promise<void> {
    // A retry on another connection may come after the last page.
    if (this.done) return;
    // Before Redis 6.2 a range always includes its start, so that entry is fetched too and left out.
    const limit = this.#pageSize + 1;
    const page = expectList(await send('XRANGE', this.#key, this.#after, this.#end, 'COUNT', String(limit)));
    const ids = page.map((entry) => String(expectList(entry)[0]));
    const bytes = Math.max(JSON.stringify(page).length, page.length * MIN_ENTRY_BYTES);
    this.count += ids.filter((id) => id !== this.#after).length;
    this.bytes += bytes;
    this.done = page.length < limit;
    this.#after = ids.at(-1) ?? this.#after;
    this.#pageSize = Math.min(this.#pageSize * PAGE_GROWTH, Math.ceil((PAGE_BYTES * page.length) / bytes));
  }
}

/**
 * Counts the entries that a consumer group has yet to receive. Redis computes its own `lag` from a count of reads,
 * which misses entries that were trimmed or deleted unread, and often it reports none. So the entries on both sides of
 * the group's position are counted until the shorter side ends. Redis's lag is used only when they cannot be.
 */
export async function measureLag(runOnOwner: RunOnOwner, key: string, { info, length }: GroupState): Promise<number> {
  const [position, lag] = [getField(info, 'last-delivered-id'), getField(info, 'lag')];
  if (typeof position !== 'string') {
    throw new MetricError('BadResponse', 'Redis gave no position for the group', 'check that it is Redis or Valkey');
  }
  const reported = typeof lag === 'number' && lag >= 0 ? lag : undefined;
  const [ahead, behind] = [new RangeCounter(key, position, '+'), new RangeCounter(key, '-', position)];
  /** Reads a page on each side. If the login may not read entries, it returns the lag that Redis reported. */
  async function readPages(send: Send): Promise<number | undefined> {
    try {
      await Promise.all([ahead.readPage(send), behind.readPage(send)]);
      return undefined;
    } catch (error) {
      const denied = error instanceof ErrorReply && error.message.startsWith('NOPERM');
      if (denied && reported !== undefined) return Math.min(reported, length);
      throw error;
    }
  }
  while (ahead.bytes + behind.bytes < MAX_COUNTED_BYTES) {
    const unchecked = await runOnOwner(readPages);
    if (unchecked !== undefined) return unchecked;
    const atMost = length - behind.count;
    if (ahead.done) return ahead.count;
    if (behind.done) return Math.max(atMost, ahead.count);
    const plausible = reported !== undefined && reported >= ahead.count && reported <= atMost;
    if (plausible && ahead.bytes + behind.bytes >= MAX_CHECKED_BYTES) return reported;
  }
  throw new MetricError(
    'LimitExceeded',
    `Redis reports no usable lag for stream "${key}", and it has too many entries to count, both delivered and waiting`,
    'trim the entries that are done, with XTRIM MINID',
  );
}
