import type { MetricState } from '../../definitions/value-view.ts';
import { conditionIn } from '../../kube/conditions.ts';
import { timestamp } from '../../kube/timestamps.ts';
import { compareText } from '../../support/records.ts';
import type { DatadogCondition, DatadogStatus } from './datadog-metric.ts';

export interface Report {
  /** Undefined for an object that nothing keeps active. */
  state: MetricState | undefined;
  references: readonly string[];
}

type Verdict = Pick<DatadogCondition, 'type' | 'reason' | 'message' | 'lastUpdateTime'> & { holds: boolean };

/** Dashboards and alerts match on the agent's wording. */
const ERROR_REASON = 'Unable to fetch data from Datadog';

function listVerdicts(state: MetricState | undefined, current: DatadogStatus): Verdict[] {
  const error = state?.error ?? state?.refreshError;
  const pointTime =
    state?.timestamp === undefined ? conditionIn(current, 'Updated')?.lastUpdateTime : timestamp(state.timestamp);
  return [
    { type: 'Active', holds: state !== undefined },
    { type: 'Valid', holds: state?.phase === 'valid' },
    { type: 'Updated', holds: true, lastUpdateTime: pointTime },
    { type: 'Error', holds: error !== undefined, reason: error && ERROR_REASON, message: error?.message },
  ];
}

/** The status in the Cluster Agent's form, as a merge patch. Undefined when the current one already says the same. */
export function statusPatch(
  current: DatadogStatus,
  { state, references }: Report,
  now: number,
): DatadogStatus | undefined {
  const currentValue = state?.number === undefined ? (current.currentValue ?? '0') : String(state.number);
  const autoscalerReferences = [...new Set(references)].sort(compareText).join(', ');
  let differs = currentValue !== current.currentValue || autoscalerReferences !== (current.autoscalerReferences ?? '');
  const conditions = listVerdicts(state, current).map(({ holds, type, reason, message, lastUpdateTime }) => {
    const status = holds ? 'True' : 'False';
    const old = conditionIn(current, type);
    const isSteady = old?.status === status;
    differs ||= !isSteady || old.message !== message || old.lastUpdateTime !== (lastUpdateTime ?? old.lastUpdateTime);
    const lastTransitionTime = (isSteady && old.lastTransitionTime) || timestamp(now);
    return { type, status, reason, message, lastTransitionTime, lastUpdateTime: lastUpdateTime ?? timestamp(now) };
  });
  return differs ? { currentValue, autoscalerReferences: autoscalerReferences || null, conditions } : undefined;
}
