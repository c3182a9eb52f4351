import { METRIC_BLOCKS, type MetricIdentifier, type MetricSpec, type MetricTarget } from '../kube/hpa.ts';
import { parseMilli } from '../kube/quantity.ts';

/** A target as the controller reads it. `amount` is a percentage for Utilization, and otherwise in thousandths. */
export interface Target {
  type: MetricTarget['type'];
  amount: bigint;
}

/** Returns undefined for Resource and ContainerResource metrics, which have no identifier. */
export function getIdentifier(spec: MetricSpec): MetricIdentifier | undefined {
  const block = spec[METRIC_BLOCKS[spec.type]];
  return block && 'metric' in block ? block.metric : undefined;
}

/** The name of the metric, or of the resource. */
export function metricName(spec: MetricSpec): string {
  const block = spec[METRIC_BLOCKS[spec.type]];
  return (block && ('metric' in block ? block.metric.name : block.name)) ?? '';
}

/** Names a metric for people, as in "cpu", "memory of container app" or "requests of Ingress/shop". */
export function metricLabel(spec: MetricSpec): string {
  const name = metricName(spec);
  if (spec.type === 'ContainerResource') return `${name} of container ${spec.containerResource?.container}`;
  const object = spec.type === 'Object' ? spec.object?.describedObject : undefined;
  return object ? `${name} of ${object.kind}/${object.name}` : name;
}

// Except for Object metrics, the controller ignores `target.type` and takes the first of these that is set.
const TARGET_ORDER: Record<Exclude<MetricSpec['type'], 'Object'>, Target['type'][]> = {
  Resource: ['AverageValue', 'Utilization'],
  ContainerResource: ['AverageValue', 'Utilization'],
  Pods: ['AverageValue'],
  External: ['AverageValue', 'Value'],
};

function parseAmount(target: MetricTarget, type: Target['type']): bigint | undefined {
  if (type !== 'Utilization') return parseMilli((type === 'Value' ? target.value : target.averageValue) ?? '');
  return Number.isInteger(target.averageUtilization) ? BigInt(target.averageUtilization ?? 0) : undefined;
}

/** Returns undefined when the metric has no positive target of a type that it can use. */
export function targetOf(spec: MetricSpec): Target | undefined {
  const target = spec[METRIC_BLOCKS[spec.type]]?.target;
  if (!target) return undefined;
  const types =
    spec.type === 'Object' ? [target.type].filter((type) => type !== 'Utilization') : TARGET_ORDER[spec.type];
  for (const type of types) {
    const amount = parseAmount(target, type);
    if (amount !== undefined) return amount > 0n ? { type, amount } : undefined;
  }
  return undefined;
}
