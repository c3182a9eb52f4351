import { walkOutcomes } from '../definitions/binding-index.ts';
import { describeOwner, isClaimed } from '../definitions/conflicts.ts';
import type { Autoscaler, Binding } from '../definitions/definition.ts';
import { METRIC_DEFINITIONS, type MetricDefinition } from '../definitions/metric-definitions.ts';
import { toApiVersion } from '../kube/client.ts';
import { conditionIn } from '../kube/conditions.ts';
import type { EventSubject } from '../kube/writers.ts';
import type { MetricError } from '../support/errors.ts';
import { type Caches, recheckAfterMs } from './caches.ts';
import type { Status } from './status.ts';

export type WarningReason = 'InvalidConfiguration' | 'SourceFailing' | 'FallbackInForce' | 'Held';

/** `cause` is equal for as long as the trouble is the same one, though its wording may move. */
export type Health = { trouble: WarningReason; cause: string; detail: string } | 'well' | 'unknown';

/** How one thing about one object stands. */
export interface Finding {
  /** What it is about, and the start of the Event's note: `the External metric "orders"`. */
  topic: string;
  regarding: EventSubject;
  related?: EventSubject;
  health: Health;
}

export interface HealthReport {
  findings: Finding[];
  goodForMs: number;
}

const DEFINITION_TYPE = { apiVersion: toApiVersion(METRIC_DEFINITIONS), kind: METRIC_DEFINITIONS.kind };

function autoscalerSubject({ apiVersion, objectKind, namespace, name, uid }: Autoscaler): EventSubject {
  return { apiVersion, kind: objectKind, namespace, name, uid };
}

function definitionSubject({ namespace, name, uid }: MetricDefinition): EventSubject {
  return { ...DEFINITION_TYPE, namespace, name, uid };
}

/** The object that defines a binding: as others refer to it, and, once it exists, as Events are filed under it. */
function definingObject(
  caches: Caches,
  { origin, subject: { namespace } }: Binding,
): { link?: EventSubject; own?: EventSubject } {
  if (origin?.apiVersion) {
    const link = {
      apiVersion: origin.apiVersion,
      kind: origin.kind,
      namespace,
      name: origin.name,
      uid: origin.uid,
    };
    return { link, own: link };
  }
  if (origin?.kind !== 'MetricDefinition' && origin?.kind !== 'generated') return {};
  const { watch } = caches.definitions;
  const object = watch.get(namespace, origin.name);
  const own = object?.generated === (origin.kind === 'generated') ? definitionSubject(object) : undefined;
  const expected = !object && watch.state === 'synced';
  return { link: expected ? { ...DEFINITION_TYPE, namespace, name: origin.name } : own, own };
}

function misconfigured(problem: MetricError): Health {
  if (problem.reason === 'NotReady') return 'unknown';
  return { trouble: 'InvalidConfiguration', cause: problem.message, detail: problem.message };
}

function examine(caches: Caches, binding: Binding): { health: Health; goodForMs?: number } {
  const { hold, definition } = binding;
  if (hold !== undefined) {
    return { health: { trouble: 'Held', cause: hold, detail: `held (${hold}); remove tidegauge.dev/hold to resume` } };
  }
  const problem = caches.catalog.getProblem(binding);
  if (problem || !definition) return { health: problem ? misconfigured(problem) : 'unknown' };
  const state = caches.values.getState(binding);
  const goodForMs = recheckAfterMs(binding, state);
  const error = state.refreshError ?? state.error;
  if (!error) return { health: state.phase === 'valid' ? 'well' : 'unknown', goodForMs };
  if (!state.fallback && error.reason === 'NotReady') return { health: 'unknown', goodForMs };
  if (!state.fallback)
    return { health: { trouble: 'SourceFailing', cause: error.reason, detail: error.message }, goodForMs };
  const detail = `keeping at least fallback-replicas (${definition.options.fallbackReplicas}) because ${error.message}`;
  return { health: { trouble: 'FallbackInForce', cause: '', detail }, goodForMs };
}

function describeMetric({ subject: { type, name, object }, selectorText, mode }: Binding): string {
  const described = object ? ` of ${object.kind} ${object.name}` : '';
  const selector = selectorText ? ` {${selectorText.slice(0, 200)}}` : '';
  return `${type} metric "${name.slice(0, 200)}"${selector}${described}${mode === 'shadow' ? ' (in shadow mode)' : ''}`;
}

/** For an autoscaler and the definitions that it uses. Metrics that nothing here claims are another adapter's. */
export function assessAutoscaler(caches: Caches, autoscaler: Autoscaler): HealthReport {
  const { bindings, warnings } = caches.catalog.getResolution(autoscaler);
  const regarding = autoscalerSubject(autoscaler);
  const findings: Finding[] = warnings.map(({ problem }) => ({ topic: '', regarding, health: misconfigured(problem) }));
  let soonest = Infinity;
  for (const binding of bindings.filter(isClaimed)) {
    const { health, goodForMs = Infinity } = examine(caches, binding);
    const { link, own } = definingObject(caches, binding);
    findings.push({ topic: describeMetric(binding), regarding, related: link, health });
    for (const { key, problem } of [...walkOutcomes(binding)].flatMap((outcome) => outcome.warnings ?? []))
      findings.push({
        topic: `${key} of ${describeMetric(binding)}`,
        regarding,
        related: link,
        health: misconfigured(problem),
      });
    if (own)
      findings.push({
        topic: `${describeMetric(binding)} for ${describeOwner(binding)}`,
        regarding: own,
        related: regarding,
        health,
      });
    soonest = Math.min(soonest, goodForMs);
  }
  return { findings, goodForMs: soonest };
}

/** For a definition that no autoscaler uses, by the conditions that it is being given. */
export function assessDefinitionHealth(object: MetricDefinition, status: Status): Finding[] {
  if (object.generated || status.references) return [];
  const [reconciled, valid] = [conditionIn(status, 'Reconciled'), conditionIn(status, 'Valid')];
  const finding = (health: Health): Finding[] => [
    { topic: `metric "${object.metricName}"`, regarding: definitionSubject(object), health },
  ];
  if (reconciled?.status === 'False') {
    return finding({ trouble: 'InvalidConfiguration', cause: reconciled.message, detail: reconciled.message });
  }
  if (!valid || valid.reason === 'Inactive') return [];
  if (valid.status === 'Unknown') return finding('unknown');
  return finding(
    valid.reason === 'Collected' ? 'well' : { trouble: 'SourceFailing', cause: valid.reason, detail: valid.message },
  );
}
