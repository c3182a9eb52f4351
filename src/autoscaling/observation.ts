import type { MetricSpec } from '../kube/hpa.ts';
import type { Target } from './metric.ts';

export interface IdlePod {
  name: string;
  /** Zero unless the target is a Utilization. */
  requestMilli: bigint;
}

interface Sampled {
  /** Epoch milliseconds of the oldest sample. */
  timestamp?: number;
}

/** A Resource, ContainerResource or Pods metric, with its pods sorted by whether their samples count. */
export interface PodsObservation extends Sampled {
  kind: 'pods';
  /** The sum of the samples that count, in thousandths. */
  milli: bigint;
  /** What the pods behind those samples request. Zero unless the target is a Utilization. */
  requestMilli: bigint;
  /** The samples that count. More than `readyPods` when the API reports pods that do not exist. */
  samples: number;
  readyPods: number;
  /** Running, but without a sample. */
  missing: readonly IdlePod[];
  /** Pending or, for CPU, still starting. */
  unready: readonly IdlePod[];
}

/** An Object or External metric. */
export interface TotalObservation extends Sampled {
  kind: 'total';
  /** The sum of the items, in thousandths. */
  milli: bigint;
  /** What a Value target multiplies. Undefined when the scale target has no pods at all. */
  readyPods?: number;
}

export type Observation = PodsObservation | TotalObservation;

/** It has an `observation` or an `error`. */
export interface MetricReading {
  spec: MetricSpec;
  /** `targetOf(spec)`, for a caller that makes many passes. */
  target?: Target;
  observation?: Observation;
  error?: Error;
}

export interface Replicas {
  /** The scale's `spec.replicas`. */
  current: number;
  /** The scale's `status.replicas`, which AverageValue targets of Object and External metrics divide by. */
  observed: number;
}

/** All that one pass of the controller reads. */
export interface Situation {
  replicas: Replicas;
  metrics: readonly MetricReading[];
  /** Why the controller cannot tell which pods are the target's, in which case it reads no metric. */
  selectorProblem?: string;
}
