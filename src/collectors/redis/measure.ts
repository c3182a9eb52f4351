import { MetricError } from '../../support/errors.ts';
import { countOf } from '../connections/counts.ts';
import { expectReply, fieldOf, type Send } from './driver.ts';
import type { Reply } from './resp.ts';

export interface Backlog {
  group: string;
  measure: 'total' | 'lag' | 'pending';
}

const LENGTH_COMMANDS = new Map<unknown, string>([
  ['list', 'LLEN'],
  ['set', 'SCARD'],
  ['zset', 'ZCARD'],
  ['stream', 'XLEN'],
]);
/** Entries come with their bodies, so the cheap count goes first. */
const COUNTING_STEPS = [100, 10_000];

async function count(send: Send, command: string, key: string): Promise<number> {
  return countOf(expectReply(await send(command, key)), command, 'Redis');
}

function listOf(reply: Reply): Reply[] {
  const list = expectReply(reply);
  if (Array.isArray(list)) return list;
  throw new MetricError('BadResponse', 'Redis did not answer with a list', 'check that the server is Redis or Valkey');
}

/**
 * Redis reports no lag before version 7, nor after some deletions. The entries are then counted on whichever side of
 * the last delivered one is short: consumers that delete what is done keep the earlier side so, whatever the backlog.
 */
async function countUndelivered(send: Send, key: string, lastDelivered: string): Promise<number> {
  for (const limit of COUNTING_STEPS) {
    const range = async (from: string, to: string): Promise<Reply[]> =>
      listOf(await send('XRANGE', key, from, to, 'COUNT', String(limit)));
    const [delivered, length] = await Promise.all([range('-', lastDelivered), count(send, 'XLEN', key)]);
    if (delivered.length < limit) return Math.max(length - delivered.length, 0);
    const rest = await range(lastDelivered, '+');
    if (rest.length < limit) return rest.filter((entry) => listOf(entry)[0] !== lastDelivered).length;
  }
  throw new MetricError(
    'LimitExceeded',
    `Redis reports no lag for stream "${key}", and it has too many entries to count`,
    'trim the entries that are done, or use Redis 7 or later and delete none that are undelivered',
  );
}

async function lagOf(send: Send, key: string, info: Reply): Promise<number> {
  const [lag, lastDelivered] = [fieldOf(info, 'lag'), fieldOf(info, 'last-delivered-id')];
  if (typeof lag !== 'number' && typeof lastDelivered === 'string') return countUndelivered(send, key, lastDelivered);
  // The reported lag can include entries that were trimmed before they were delivered.
  return Math.min(countOf(lag, 'lag', 'Redis'), await count(send, 'XLEN', key));
}

async function backlogOf(send: Send, key: string, { group, measure }: Backlog): Promise<number> {
  const info = listOf(await send('XINFO', 'GROUPS', key)).find((each) => fieldOf(each, 'name') === group);
  if (info === undefined) {
    const what = `stream "${key}" has no consumer group "${group}"`;
    throw new MetricError('QueryRejected', what, 'check the name, or create it with XGROUP CREATE');
  }
  const pending = measure === 'lag' ? 0 : countOf(fieldOf(info, 'pending'), 'pending', 'Redis');
  return measure === 'pending' ? pending : pending + (await lagOf(send, key, info));
}

export async function measureKey(send: Send, key: string, backlog: Backlog | undefined): Promise<number> {
  const type = expectReply(await send('TYPE', key));
  if (type === 'none') return 0;
  const command = LENGTH_COMMANDS.get(type);
  if (!command) {
    const what = `key "${key}" is not a list, a set, a sorted set or a stream`;
    throw new MetricError('QueryRejected', what, 'name the key that holds the queue');
  }
  if (!backlog) return count(send, command, key);
  if (type === 'stream') return backlogOf(send, key, backlog);
  throw new MetricError('QueryRejected', `key "${key}" is not a stream, so it has no groups`, 'remove group');
}
