import type { Json, V1Condition } from './objects.ts';
import { timestamp } from './timestamps.ts';

const MAX_MESSAGE_LENGTH = 2048;

export type Condition = Json<V1Condition, { status: 'True' | 'False' | 'Unknown' }>;

/** What a condition says, without the fields that `mergeConditions` fills in. */
export type Verdict = Omit<Condition, 'observedGeneration' | 'lastTransitionTime'>;

/** A condition as any controller may have written it. */
export type ReportedCondition = Json<Partial<V1Condition>, Pick<V1Condition, 'type' | 'status'>>;

/**
 * The whole list to write. `lastTransitionTime` moves only with `status`, and conditions of other types are kept.
 * `changedAt` is in epoch milliseconds. When nothing differs the result is `current` itself, so `===` tells.
 */
export function mergeConditions(
  current: readonly Condition[] | undefined,
  verdicts: readonly Verdict[],
  observedGeneration: number | undefined,
  changedAt: number,
): readonly Condition[] {
  let merged = current ?? [];
  for (const { type, status, reason, message: whole } of verdicts) {
    const message = whole.slice(0, MAX_MESSAGE_LENGTH).toWellFormed();
    const old = merged.find((condition) => condition.type === type);
    const steady = old?.status === status;
    if (steady && old.reason === reason && old.message === message && old.observedGeneration === observedGeneration) {
      continue;
    }
    const lastTransitionTime = (steady && old.lastTransitionTime) || timestamp(changedAt);
    const next = { type, status, reason, message, observedGeneration, lastTransitionTime };
    merged = old ? merged.with(merged.indexOf(old), next) : [...merged, next];
  }
  return merged;
}

export function conditionIn<Found extends { type: string }>(
  status: { conditions?: readonly Found[] } | undefined,
  type: string,
): Found | undefined {
  return status?.conditions?.find((condition) => condition.type === type);
}
