import { isRecord } from '../support/records.ts';
import type {
  Json,
  KubeObject,
  ObjectRef,
  V2ContainerResourceMetricSource,
  V2ExternalMetricSource,
  V2HorizontalPodAutoscaler,
  V2HorizontalPodAutoscalerBehavior,
  V2HorizontalPodAutoscalerCondition,
  V2HorizontalPodAutoscalerSpec,
  V2HorizontalPodAutoscalerStatus,
  V2HPAScalingPolicy,
  V2HPAScalingRules,
  V2MetricIdentifier,
  V2MetricSpec,
  V2MetricTarget,
  V2ObjectMetricSource,
  V2PodsMetricSource,
  V2ResourceMetricSource,
} from './objects.ts';

/** A quantity may be a number in a hand-written file, and is text once the API server has stored it. */
export type Quantity = string | number;

export type MetricTarget = Json<
  V2MetricTarget,
  { type: 'Utilization' | 'Value' | 'AverageValue'; value?: Quantity; averageValue?: Quantity }
>;

export type MetricIdentifier = Json<V2MetricIdentifier>;

type Targeted = { target: MetricTarget };

/** The block that `type` names is the one in use. */
export type MetricSpec = Json<
  V2MetricSpec,
  {
    type: keyof typeof METRIC_BLOCKS;
    resource?: Json<V2ResourceMetricSource, Targeted>;
    containerResource?: Json<V2ContainerResourceMetricSource, Targeted>;
    pods?: Json<V2PodsMetricSource, Targeted>;
    object?: Json<V2ObjectMetricSource, Targeted & { describedObject: ObjectRef }>;
    external?: Json<V2ExternalMetricSource, Targeted>;
  }
>;

export type ScalingPolicy = Json<V2HPAScalingPolicy, { type: 'Pods' | 'Percent' }>;

export type ScalingRules = Json<
  V2HPAScalingRules,
  { selectPolicy?: 'Max' | 'Min' | 'Disabled'; policies?: ScalingPolicy[]; tolerance?: Quantity }
>;

export type Behavior = { [Direction in keyof V2HorizontalPodAutoscalerBehavior]: ScalingRules };

/** A spec with the API server's defaults filled in. */
export type HpaSpec = Json<
  V2HorizontalPodAutoscalerSpec,
  { scaleTargetRef: ObjectRef; minReplicas: number; metrics: MetricSpec[]; behavior?: Behavior }
>;

export type HpaCondition = Json<V2HorizontalPodAutoscalerCondition>;

export type HpaStatus = Partial<Json<V2HorizontalPodAutoscalerStatus>>;

export type Hpa = KubeObject<V2HorizontalPodAutoscaler, { spec: HpaSpec; status?: HpaStatus }>;

export const HPA_KIND = 'HorizontalPodAutoscaler';

/** Newest first. */
export const HPA_VERSIONS = ['v2', 'v2beta2', 'v2beta1', 'v1'] as const;

/** The field of a MetricSpec that each type fills. */
export const METRIC_BLOCKS = {
  Resource: 'resource',
  ContainerResource: 'containerResource',
  Pods: 'pods',
  Object: 'object',
  External: 'external',
} as const;

const DEFAULT_CPU_UTILIZATION = 80;

/** The older API versions keep the fields that they lack in annotations with this prefix. */
const ALPHA_PREFIX = 'autoscaling.alpha.kubernetes.io/';

type Fields = Record<string, unknown>;

const asRecord = (value: unknown): Fields => (isRecord(value) ? value : {});
const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const isSet = (value: unknown): boolean => value !== undefined && value !== null;

function cpuMetric(averageUtilization: unknown): Fields {
  return { type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization } } };
}

function oldTarget(type: unknown, block: Fields): Fields {
  if (isSet(block.targetAverageUtilization)) {
    return { type: 'Utilization', averageUtilization: block.targetAverageUtilization };
  }
  const averageValue = type === 'Object' ? block.averageValue : block.targetAverageValue;
  // An old Object metric had to carry targetValue even when it meant averageValue.
  const isValue = isSet(block.targetValue) && (type === 'External' || !isSet(averageValue));
  return isValue ? { type: 'Value', value: block.targetValue } : { type: 'AverageValue', averageValue };
}

function fromOldMetric(raw: unknown): unknown {
  const { type } = asRecord(raw);
  const key = Object.entries(METRIC_BLOCKS).find(([name]) => name === type)?.[1];
  const block = key && asRecord(raw)[key];
  if (!key || !isRecord(block)) return raw;
  const target = oldTarget(type, block);
  if (type === 'Resource') return { type, [key]: { name: block.name, target } };
  if (type === 'ContainerResource') return { type, [key]: { name: block.name, container: block.container, target } };
  const selector = type === 'External' ? block.metricSelector : block.selector;
  const metric = { name: block.metricName, ...(isSet(selector) && { selector }) };
  return { type, [key]: { metric, target, ...(type === 'Object' && { describedObject: block.target }) } };
}

/** The behavior annotation is written with Go's field names, and with null for what is unset. */
function toJsonNames(_key: string, value: unknown): unknown {
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).filter(([, field]) => field !== null);
  return Object.fromEntries(entries.map(([key, field]) => [key.charAt(0).toLowerCase() + key.slice(1), field]));
}

/** Like the API server, ignores an annotation that cannot be read. */
function readAlphaAnnotation(metadata: Fields, name: string): unknown {
  const text = asRecord(metadata.annotations)[ALPHA_PREFIX + name];
  if (typeof text !== 'string') return undefined;
  try {
    return JSON.parse(text, name === 'behavior' ? toJsonNames : undefined);
  } catch {
    return undefined;
  }
}

function fromOldSpec(apiVersion: unknown, spec: Fields, metadata: Fields): Fields {
  const { targetCPUUtilizationPercentage: cpu, ...rest } = spec;
  const isV1 = apiVersion === 'autoscaling/v1';
  const metrics = asList(isV1 ? readAlphaAnnotation(metadata, 'metrics') : spec.metrics).map(fromOldMetric);
  if (isV1 && isSet(cpu)) metrics.push(cpuMetric(cpu));
  const behavior = readAlphaAnnotation(metadata, 'behavior');
  return { ...rest, metrics, ...(isRecord(behavior) && { behavior }) };
}

/**
 * An autoscaler of any version as autoscaling/v2, with the defaults for `minReplicas` and `metrics`. Without an
 * `apiVersion`, as in a list's items, it is taken for v2. It never throws and does not validate, so the
 * fields of a hand-written object must be checked before they are trusted.
 */
export function toV2(raw: unknown): Hpa {
  const { apiVersion, metadata: rawMetadata, spec: rawSpec, status } = asRecord(raw);
  const metadata = asRecord(rawMetadata);
  const isOld = apiVersion === 'autoscaling/v1' || apiVersion === 'autoscaling/v2beta1';
  const spec = isOld ? fromOldSpec(apiVersion, asRecord(rawSpec), metadata) : asRecord(rawSpec);
  const noMetrics = !isSet(spec.metrics) || (Array.isArray(spec.metrics) && spec.metrics.length === 0);
  const conditions = apiVersion === 'autoscaling/v1' ? readAlphaAnnotation(metadata, 'conditions') : undefined;
  const hpa: unknown = {
    apiVersion: 'autoscaling/v2',
    kind: HPA_KIND,
    metadata,
    spec: {
      ...spec,
      minReplicas: spec.minReplicas ?? 1,
      metrics: noMetrics ? [cpuMetric(DEFAULT_CPU_UTILIZATION)] : spec.metrics,
    },
    ...(isRecord(status) && { status: Array.isArray(conditions) ? { ...status, conditions } : status }),
  };
  return hpa as Hpa;
}
