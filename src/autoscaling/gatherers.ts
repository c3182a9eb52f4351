import type { MetricSpec, Quantity } from '../kube/hpa.ts';
import { parseMilli } from '../kube/quantity.ts';
import { durationOr } from '../support/duration.ts';
import { own } from '../support/records.ts';
import { metricName, targetOf } from './metric.ts';
import type { Observation } from './observation.ts';
import { countReady, observePods, oldest, type PodSample, type ReadinessPeriods, type ScaledPod } from './pods.ts';

export interface GatherContext {
  namespace: string;
  /** The scale target's selector, as text. */
  podSelector: string;
  /** Epoch milliseconds. */
  now: number;
  readiness: ReadinessPeriods;
  /** The scale target's pods, listed once for all of its metrics. */
  pods(): Promise<readonly ScaledPod[]>;
  /** Makes the controller's request for this metric, and gives its items. Rejects when there are none. */
  items<Item>(): Promise<Item[]>;
}

/** Reads one metric. Whatever it throws becomes that metric's error. */
export type Gatherer = (spec: MetricSpec, context: GatherContext) => Promise<Observation>;

interface ValueItem {
  describedObject?: { name?: string };
  timestamp?: string;
  value?: Quantity;
}

interface UsageItem {
  metadata: { name: string };
  timestamp?: string;
  window?: string;
  containers?: { name: string; usage?: Record<string, Quantity> }[];
}

const MAX_MILLI = 2n ** 63n - 1n;

function readMilli(quantity: Quantity | undefined): bigint {
  const milli = parseMilli(quantity ?? 0);
  if (milli === undefined)
    throw new Error('the adapter answered with a value that is not a quantity; check the source');
  // The real controller reads 1e16, which does not fit its 64 bits in thousandths, as zero.
  return milli > MAX_MILLI ? 0n : milli;
}

const readTime = ({ timestamp }: { timestamp?: string }): number => Date.parse(timestamp ?? '');

/** Returns undefined unless every selected container reports the resource. */
function toPodSample(item: UsageItem, resource: string, container: string | undefined): PodSample | undefined {
  const containers = (item.containers ?? []).filter(({ name }) => container === undefined || name === container);
  if (container !== undefined && containers.length === 0) {
    throw new Error(`pod ${item.metadata.name} reports no container "${container}"; check the metric's container`);
  }
  const amounts = containers.map(({ usage }) => own(usage, resource));
  if (amounts.length === 0 || amounts.includes(undefined)) return undefined;
  const milli = amounts.reduce((sum, amount) => sum + readMilli(amount), 0n);
  return { milli, timestamp: readTime(item), windowMs: durationOr(item.window, 0) };
}

const gatherUsage: Gatherer = async (spec, context) => {
  const resource = metricName(spec);
  const container = spec.type === 'ContainerResource' ? spec.containerResource?.container : undefined;
  const samples = new Map<string, PodSample>();
  for (const item of await context.items<UsageItem>()) {
    const sample = toPodSample(item, resource, container);
    if (sample) samples.set(item.metadata.name, sample);
  }
  return observePods(await context.pods(), samples, {
    startup: resource === 'cpu' ? { ...context.readiness, now: context.now } : undefined,
    request: targetOf(spec)?.type === 'Utilization' ? { resource, container } : undefined,
  });
};

const gatherPods: Gatherer = async (_spec, context) => {
  const samples = (await context.items<ValueItem>()).map((item): [string, PodSample] => [
    item.describedObject?.name ?? '',
    { milli: readMilli(item.value), timestamp: readTime(item), windowMs: 0 },
  ]);
  return observePods(await context.pods(), new Map(samples));
};

const gatherTotal: Gatherer = async (spec, context) => {
  const items = await context.items<ValueItem>();
  if (spec.type === 'Object' && items.length > 1) {
    throw new Error(`the adapter answered with ${items.length} items for one object; narrow the metric's selector`);
  }
  const pods = targetOf(spec)?.type === 'Value' ? await context.pods() : [];
  return {
    kind: 'total',
    milli: items.reduce((sum, { value }) => sum + readMilli(value), 0n),
    readyPods: pods.length > 0 ? countReady(pods) : undefined,
    timestamp: oldest(items.map(readTime)),
  };
};

export type Gatherers = Record<MetricSpec['type'], Gatherer>;

export const DEFAULT_GATHERERS: Readonly<Gatherers> = {
  Resource: gatherUsage,
  ContainerResource: gatherUsage,
  Pods: gatherPods,
  Object: gatherTotal,
  External: gatherTotal,
};
