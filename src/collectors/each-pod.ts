import pLimit from 'p-limit';
import type { Pod } from '../kube/pods.ts';
import { type Clock, within } from '../support/clock.ts';
import { MetricError } from '../support/errors.ts';
import type { CollectContext, CollectorServices } from './collector.ts';

export const PODS_AT_ONCE = 16;
/** A pod that has not answered by then gives up its place, so that hung pods do not starve the rest. */
const PATIENCE_MS = 500;
export const MOST_OPEN_REQUESTS = 128;
const FAILED_PODS = 'failed pods';

type Read<T> = (pod: Pod) => Promise<T | undefined>;

interface Round<T> {
  values: Map<string, T>;
  errors: Map<string, unknown>;
  answered: Set<string>;
}

/** Settles when every pod has been read, or as soon as the signal aborts. */
async function visit(
  pods: readonly Pod[],
  signal: AbortSignal,
  clock: Clock,
  read: (pod: Pod) => Promise<void>,
): Promise<void> {
  const [prompt, open] = [pLimit(PODS_AT_ONCE), pLimit(MOST_OPEN_REQUESTS)];
  const reads: Promise<void>[] = [];
  const started = prompt.map(pods, async (pod) => {
    if (signal.aborted) return;
    const reading = open(() => (signal.aborted ? undefined : read(pod)));
    reads.push(reading);
    await within(clock, PATIENCE_MS, reading);
  });
  const { promise: aborted, resolve: stop } = Promise.withResolvers<unknown>();
  signal.addEventListener('abort', stop);
  await Promise.race([aborted, started.then(() => Promise.all(reads))]);
  signal.removeEventListener('abort', stop);
}

function blame(pod: Pod, error: unknown, among: number): unknown {
  const who = `${among > 1 ? `none of ${among} pods gave a value; ` : ''}pod ${pod.name}`;
  if (error === undefined) {
    return new MetricError(
      'SourceTimeout',
      `${who} did not answer in time`,
      'check the port and any NetworkPolicy, or raise timeout',
    );
  }
  if (!(error instanceof MetricError)) return error;
  // What pods say is no verdict on a backend that only lends them a login, so its breaker must not hear of it.
  const reason = error.reason === 'SourceUnreachable' || error.reason === 'RateLimited' ? 'BadResponse' : error.reason;
  return new MetricError(reason, `${who}: ${error.what}`, error.fix);
}

/**
 * Reads the context's pods, a few at a time, and gives by pod name what has come in by the deadline. A pod that fails,
 * or for which `read` gives undefined, is left out. Throws when there are failures and no values.
 */
export async function readEachPod<T>(
  { clock, logger }: Pick<CollectorServices, 'clock' | 'logger'>,
  { pods, signal, memory }: CollectContext,
  read: Read<T>,
): Promise<Map<string, T>> {
  const round: Round<T> = { values: new Map(), errors: new Map(), answered: new Set() };
  const failedBefore = (memory.get(FAILED_PODS) as Set<string> | undefined) ?? new Set();
  const healthyFirst = pods.toSorted((a, b) => Number(failedBefore.has(a.name)) - Number(failedBefore.has(b.name)));
  await visit(healthyFirst, signal, clock, async (pod) => {
    try {
      const value = await read(pod);
      if (signal.aborted) return;
      round.answered.add(pod.name);
      if (value !== undefined) round.values.set(pod.name, value);
    } catch (error) {
      if (!signal.aborted) round.errors.set(pod.name, error);
    }
  });
  const failed = pods.filter(({ name }) => !round.answered.has(name));
  memory.set(FAILED_PODS, new Set(failed.map(({ name }) => name)));
  const [first] = failed;
  if (first && round.values.size === 0) throw blame(first, round.errors.get(first.name), pods.length);
  const fresh = failed.find(({ name }) => !failedBefore.has(name));
  if (fresh) {
    const problem = String(blame(fresh, round.errors.get(fresh.name), 1));
    logger.warn({ namespace: fresh.namespace, failed: failed.length, problem }, 'pods are left out of a metric');
  }
  return round.values;
}
