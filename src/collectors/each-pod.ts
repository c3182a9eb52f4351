import pLimit from 'p-limit';
import type { Pod } from '../kube/pods.ts';
import { type Clock, within } from '../support/clock.ts';
import { MetricError } from '../support/errors.ts';
import { getOrCreate } from '../support/records.ts';
import type { CollectContext, CollectorServices } from './collector.ts';

export const PODS_AT_ONCE = 16;
/** A pod that has not answered by then gives up its place, so that hung pods do not starve the rest. */
export const PATIENCE_MS = 500;
export const MOST_OPEN_REQUESTS = 128;
const TROUBLES = 'pods in trouble';

/** The signal ends this pod's request, which may outlast its round. */
type Read<T> = (pod: Pod, signal: AbortSignal) => Promise<T | undefined>;

/** What is remembered of a pod that gave no answer in its last round. */
interface Trouble {
  /** How long it was waited for in vain. While this is set, a round that has other values does not wait for it. */
  hungMs?: number;
  /** An earlier request is still open, to learn whether the pod is only slow. */
  probed?: boolean;
}

interface OpenRequest {
  startedAt: number;
  ending: AbortController;
  settled: Promise<void>;
}

/** One reading of each pod. Its maps are by pod name. */
class Round<T> {
  readonly values = new Map<string, T>();
  readonly errors = new Map<string, unknown>();
  readonly answered = new Set<string>();
  readonly #open = new Map<string, OpenRequest>();
  readonly #prompt = pLimit(PODS_AT_ONCE);
  readonly #admitted = pLimit(MOST_OPEN_REQUESTS);
  readonly #clock: Clock;
  readonly #troubles: Map<string, Trouble>;
  readonly #read: Read<T>;
  #over = false;

  constructor(clock: Clock, troubles: Map<string, Trouble>, read: Read<T>) {
    this.#clock = clock;
    this.#troubles = troubles;
    this.#read = read;
  }

  /** Settles when the pods worth waiting for have been read, or as soon as the signal aborts. */
  async run(pods: readonly Pod[], signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const { promise: aborted, resolve: stop } = Promise.withResolvers<unknown>();
    signal.addEventListener('abort', stop);
    await Promise.race([aborted, this.#readAll(pods)]);
    signal.removeEventListener('abort', stop);
    this.#over = true;
    for (const [name, request] of this.#open) this.#leave(name, request, signal);
  }

  async #readAll(pods: readonly Pod[]): Promise<void> {
    const troubles = this.#troubles;
    const healthyFirst = pods.toSorted((a, b) => Number(troubles.has(a.name)) - Number(troubles.has(b.name)));
    const hasHung = ({ name }: Pod): boolean => troubles.get(name)?.hungMs !== undefined;
    const [expected, doubted] = [healthyFirst.filter((pod) => !hasHung(pod)), healthyFirst.filter(hasHung)];
    const [usual, late] = [this.#visit(expected), this.#visit(doubted)];
    await usual;
    await (this.values.size > 0 && doubted.length > 0 ? within(this.#clock, PATIENCE_MS, late) : late);
  }

  async #visit(pods: readonly Pod[]): Promise<void> {
    const reads: Promise<void>[] = [];
    await this.#prompt.map(pods, async (pod) => {
      if (this.#over) return;
      const reading = this.#admitted(() => (this.#over ? undefined : this.#ask(pod)));
      reads.push(reading);
      await within(this.#clock, PATIENCE_MS, reading);
    });
    await Promise.all(reads);
  }

  #ask(pod: Pod): Promise<void> {
    const { name } = pod;
    const [startedAt, ending] = [this.#clock.monotonic(), new AbortController()];
    const note = (value: T | undefined): void => {
      this.#troubles.delete(name);
      if (this.#over) return;
      this.answered.add(name);
      if (value !== undefined) this.values.set(name, value);
    };
    const noteFailure = (error: unknown): void => {
      if (ending.signal.aborted) return;
      const timedOut = error instanceof MetricError && /^Source(Timeout|Unreachable)$/.test(error.reason);
      const tookMs = this.#clock.monotonic() - startedAt;
      this.#troubleOf(name).hungMs = timedOut && tookMs > PATIENCE_MS ? tookMs : undefined;
      this.errors.set(name, error);
    };
    const settled = Promise.try(this.#read, pod, ending.signal)
      .then(note, noteFailure)
      .finally(() => this.#open.delete(name));
    this.#open.set(name, { startedAt, ending, settled });
    return settled;
  }

  #troubleOf(name: string): Trouble {
    return getOrCreate(this.#troubles, name, () => ({}));
  }

  /** Ends a request that the round has outlived, or lets it run on so that a slow pod can earn its place back. */
  #leave(name: string, { startedAt, ending, settled }: OpenRequest, signal: AbortSignal): void {
    const trouble = this.#troubleOf(name);
    const waitedMs = this.#clock.monotonic() - startedAt;
    if (signal.aborted && waitedMs > PATIENCE_MS) trouble.hungMs = waitedMs;
    if (signal.aborted || trouble.probed) return ending.abort(signal.reason);
    trouble.probed = true;
    const cancel = this.#clock.after((trouble.hungMs ?? 0) - waitedMs, () => ending.abort());
    void settled.finally(() => {
      cancel();
      trouble.probed = false;
    });
  }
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
  const troubles = getOrCreate(memory, TROUBLES, () => new Map()) as Map<string, Trouble>;
  const present = new Set(pods.map(({ name }) => name));
  for (const name of troubles.keys()) if (!present.has(name)) troubles.delete(name);
  const failedBefore = new Set(troubles.keys());
  const round = new Round(clock, troubles, read);
  await round.run(pods, signal);
  const failed = pods.filter(({ name }) => !round.answered.has(name));
  for (const { name } of failed) getOrCreate(troubles, name, () => ({}));
  const [first] = failed;
  if (first && round.values.size === 0) throw blame(first, round.errors.get(first.name), pods.length);
  const fresh = failed.find(({ name }) => !failedBefore.has(name));
  if (fresh) {
    const problem = String(blame(fresh, round.errors.get(fresh.name), 1));
    logger.warn({ namespace: fresh.namespace, failed: failed.length, problem }, 'pods are left out of a metric');
  }
  return round.values;
}
