import type { Quantity } from '../kube/hpa.ts';
import type { Json, KubeObject, V1Container, V1Pod, V1PodCondition, V1PodStatus } from '../kube/objects.ts';
import { parseMilli } from '../kube/quantity.ts';
import { own } from '../support/records.ts';
import type { IdlePod, PodsObservation } from './observation.ts';

type Quantities = Record<string, Quantity>;
type Resources = { requests?: Quantities };
type Container = Json<Pick<V1Container, 'name' | 'restartPolicy'>, { resources?: Resources }>;
type PodCondition = Json<V1PodCondition, { lastTransitionTime?: string | null }>;

/** The part of a pod's spec that holds its requests. In a file, a quantity may be a number. */
export interface PodSpec {
  containers?: Container[];
  initContainers?: Container[];
  resources?: Resources;
  overhead?: Quantities;
}

/** A Pod as the controller reads it. */
export type ScaledPod = KubeObject<
  V1Pod,
  { spec?: PodSpec; status?: Json<V1PodStatus, { conditions?: PodCondition[] }> }
>;

export interface PodSample {
  milli: bigint;
  /** When the sample's window ended, in epoch milliseconds. */
  timestamp: number;
  windowMs: number;
}

/** The kube-controller-manager flags that say when a starting pod's CPU sample counts. */
export interface ReadinessPeriods {
  /** `--horizontal-pod-autoscaler-cpu-initialization-period` */
  cpuInitializationMs: number;
  /** `--horizontal-pod-autoscaler-initial-readiness-delay` */
  initialReadinessDelayMs: number;
}

export const DEFAULT_READINESS: ReadinessPeriods = { cpuInitializationMs: 300_000, initialReadinessDelayMs: 30_000 };

export interface PodRules {
  /** Set only for CPU, because its samples are high while a pod starts. */
  startup?: ReadinessPeriods & { now: number };
  /** Set only for a Utilization target, which compares usage with this request. */
  request?: { resource: string; container?: string };
}

const readMilli = (amounts: Record<string, Quantity> | undefined, resource: string): bigint | undefined =>
  parseMilli(own(amounts, resource) ?? '');

/** Sums what a pod or one of its containers requests, in thousandths. Throws if a request is not set. */
export function sumRequests(spec: PodSpec | undefined, resource: string, container?: string): bigint {
  const { containers = [], initContainers = [], resources, overhead } = spec ?? {};
  const podLevel = container === undefined ? readMilli(resources?.requests, resource) : undefined;
  if (podLevel !== undefined) return podLevel + (readMilli(overhead, resource) ?? 0n);
  const running = [...containers, ...initContainers.filter(({ restartPolicy }) => restartPolicy === 'Always')];
  const chosen = running.filter(({ name }) => container === undefined || name === container);
  if (chosen.length === 0) throw new Error(`a pod has no container "${container}"; check the metric's container`);
  return chosen.reduce((sum, { name, resources: asked }) => {
    const milli = readMilli(asked?.requests, resource);
    if (milli === undefined) throw new Error(`container ${name} requests no ${resource}; set its resources.requests`);
    return sum + milli;
  }, 0n);
}

function readyCondition({ status }: ScaledPod): { status: string; lastTransitionTime?: string | null } | undefined {
  return status?.conditions?.find(({ type }) => type === 'Ready');
}

/** Counts the pods by which a Value target's ratio is multiplied. The controller includes terminating ones. */
export function countReady(pods: readonly ScaledPod[]): number {
  return pods.filter((pod) => pod.status?.phase === 'Running' && readyCondition(pod)?.status === 'True').length;
}

function isStarting(pod: ScaledPod, sample: PodSample, startup: NonNullable<PodRules['startup']>): boolean {
  const ready = readyCondition(pod);
  if (!ready || !pod.status?.startTime) return true;
  const startedAt = Date.parse(pod.status.startTime);
  const changedAt = Date.parse(ready.lastTransitionTime ?? '') || 0;
  if (startup.now < startedAt + startup.cpuInitializationMs) {
    return ready.status === 'False' || sample.timestamp - sample.windowMs < changedAt;
  }
  // After the initialization period, an unready pod is ignored only if it seems never to have been ready.
  return ready.status === 'False' && changedAt < startedAt + startup.initialReadinessDelayMs;
}

type PodState = 'gone' | 'unready' | 'missing' | 'ready';

function classifyPod(pod: ScaledPod, sample: PodSample | undefined, { startup }: PodRules): PodState {
  if (pod.metadata.deletionTimestamp || pod.status?.phase === 'Failed') return 'gone';
  if (pod.status?.phase === 'Pending') return 'unready';
  if (!sample) return 'missing';
  return startup && isStarting(pod, sample, startup) ? 'unready' : 'ready';
}

/** Groups the pods by state as the controller does, and sums the samples that count. Throws where it would fail. */
export function observePods(
  pods: readonly ScaledPod[],
  samples: ReadonlyMap<string, PodSample>,
  rules: PodRules = {},
): PodsObservation {
  if (pods.length === 0) throw new Error('the scale target has no pods; check its selector');
  const groups: Record<PodState, IdlePod[]> = { gone: [], unready: [], missing: [], ready: [] };
  for (const pod of pods) {
    const { name } = pod.metadata;
    const requestMilli = rules.request ? sumRequests(pod.spec, rules.request.resource, rules.request.container) : 0n;
    groups[classifyPod(pod, samples.get(name), rules)].push({ name, requestMilli });
  }
  const { gone, unready, missing, ready } = groups;
  const counted = new Map(samples);
  for (const { name } of [...gone, ...unready]) counted.delete(name);
  // A sample of a pod that does not exist has no request, so it is left out of a percentage but not of an average.
  const summed = rules.request ? ready.flatMap(({ name }) => counted.get(name) ?? []) : [...counted.values()];
  return {
    kind: 'pods',
    milli: summed.reduce((sum, { milli }) => sum + milli, 0n),
    requestMilli: ready.reduce((sum, { requestMilli }) => sum + requestMilli, 0n),
    samples: counted.size,
    readyPods: ready.length,
    missing,
    unready,
    timestamp: oldest(summed.map(({ timestamp }) => timestamp)),
  };
}

export function oldest(timestamps: readonly number[]): number | undefined {
  const known = timestamps.filter(Number.isFinite);
  return known.length === 0 ? undefined : known.reduce((a, b) => Math.min(a, b));
}
