import type { CollectContext, Reading } from '../collectors/collector.ts';
import { isReadyFor, type Pod } from '../kube/pods.ts';
import type { Clock } from '../support/clock.ts';
import { formatDuration } from '../support/duration.ts';
import { MetricError } from '../support/errors.ts';
import type { Attempt, Collection } from './collection.ts';

// After the deadline, a collector has this long to hand over what it already has.
const GRACE_MS = 250;
const NO_INPUTS = new Map<string, never>();

export interface Deadline<T> {
  outcome: Promise<T>;
  abort(): void;
}

/** Runs `work` under a deadline that holds even when it ignores its signal. */
export function withDeadline<T>(
  clock: Clock,
  timeoutMs: number,
  work: (signal: AbortSignal) => Promise<T>,
): Deadline<T> {
  const controller = new AbortController();
  const { promise, resolve, reject } = Promise.withResolvers<T>();
  const abort = (): void => {
    if (controller.signal.aborted) return;
    const error = new MetricError(
      'SourceTimeout',
      `the source did not answer within ${formatDuration(timeoutMs)}`,
      'check that it is up, or raise timeout',
    );
    cancel();
    cancel = clock.after(GRACE_MS, () => reject(error));
    controller.abort(error);
  };
  let cancel = clock.after(timeoutMs, abort);
  Promise.try(work, controller.signal).then(resolve, reject);
  return { outcome: promise.finally(() => cancel()), abort };
}

function podsOf({ workload, definition }: Collection, clock: Clock): Pod[] {
  if (!workload) return [];
  const { minPodReadyAgeMs = 0 } = definition.options;
  const pods = workload.pods().filter((pod) => isReadyFor(pod, minPodReadyAgeMs, clock.now()));
  if (pods.length > 0) return pods;
  const age = minPodReadyAgeMs > 0 ? `has been ready for ${formatDuration(minPodReadyAgeMs)}` : 'is ready';
  throw new MetricError(
    'NotReady',
    `no pod of ${workload.description} ${age}`,
    "wait for one, or check the pods' readiness",
  );
}

function inputsOf({ feeds }: Collection, attempt: Attempt): ReadonlyMap<string, Reading | MetricError> {
  if (!feeds) return NO_INPUTS;
  const inputs = new Map<string, Reading | MetricError>();
  for (const [variable, feed] of feeds) {
    const value = feed instanceof MetricError ? feed : feed.collection.valueFor(feed.options, attempt.startedAt);
    inputs.set(variable, value instanceof MetricError ? value : { ...value.sample, sampledAt: undefined });
    if (value instanceof MetricError) continue;
    attempt.measuredAt = Math.min(attempt.measuredAt ?? Infinity, value.measuredAt);
    attempt.expiresAt = Math.min(attempt.expiresAt ?? Infinity, value.expiresAt);
    attempt.provisional ||= value.sample.provisional;
  }
  return inputs;
}

/** All that a collector is given but the signal. Throws when it has no pods to read. */
export function contextOf(collection: Collection, attempt: Attempt, clock: Clock): Omit<CollectContext, 'signal'> {
  const { plan } = collection.definition;
  return {
    backend: plan.backend,
    pods: podsOf(collection, clock),
    inputs: inputsOf(collection, attempt),
    // Most collectors keep nothing, and so hold no map.
    memory: collection.memory ?? new Map<string, unknown>(),
  };
}
