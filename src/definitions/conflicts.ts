import { refKey } from '../kube/objects.ts';
import { MetricError } from '../support/errors.ts';
import { type Binding, formatReference } from './definition.ts';

const DISTINCT_SELECTORS = 'give each metric a distinct selector';

export function isClaimed({ definition, problem }: Binding): boolean {
  return definition !== undefined || problem !== undefined;
}

/** Names the autoscaler, as in "hpa:shop/worker", or else the always-active definition. */
export function describeOwner({ autoscaler, origin, subject }: Binding): string {
  return autoscaler ? formatReference(autoscaler) : `${origin?.kind} ${subject.namespace}/${origin?.name}`;
}

/** Identifies the object that a metric describes. For a Pods metric, that is the scale target. */
export function describedKey({ subject: { type, object, target } }: Binding): string {
  const described = type === 'Pods' ? target : object;
  return described ? refKey(described) : '';
}

function describeBoth(first: Binding, second: Binding): string {
  return [describeOwner(first), describeOwner(second)].sort().join(' and ');
}

function configurationKey({ definition, problem }: Binding): string | undefined {
  return definition?.answerKey ?? problem?.message;
}

/**
 * Returns an error if the bindings that one request reaches need different answers. A request does not say which
 * autoscaler sent it, so no answer could be right for them all.
 */
export function conflictAmong(bindings: readonly Binding[]): MetricError | undefined {
  const [first] = bindings;
  if (!first || bindings.length === 1) return undefined;
  const metric = `the metric "${first.subject.name}"`;
  const different = bindings.find((other) => configurationKey(other) !== configurationKey(first));
  if (different) {
    const broken = first.problem ?? different.problem;
    const what = `${describeBoth(first, different)} configure ${metric} differently under one selector`;
    return new MetricError(
      'Conflict',
      broken ? `${what}, and one is invalid (${broken.message})` : what,
      DISTINCT_SELECTORS,
    );
  }
  const options = first.definition?.options;
  if (!options?.perReplica && options?.fallbackReplicas === undefined) return undefined;
  const targetKey = ({ subject, targetValue }: Binding): string =>
    `${subject.target && refKey(subject.target)} ${options.perReplica ? '' : `${subject.targetType} ${targetValue}`}`;
  const elsewhere = bindings.find((other) => targetKey(other) !== targetKey(first));
  if (!elsewhere) return undefined;
  const key = options.perReplica ? 'per-replica' : 'fallback-replicas';
  return new MetricError(
    'Conflict',
    `${key} depends on the target, and ${describeBoth(first, elsewhere)} share ${metric}`,
    DISTINCT_SELECTORS,
  );
}
