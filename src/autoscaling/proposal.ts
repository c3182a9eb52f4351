import { type Target, targetOf } from './metric.ts';
import type { MetricReading, PodsObservation, Replicas, TotalObservation } from './observation.ts';

/** How far from 1 a ratio may be, in each direction, before the replicas change. */
export interface Tolerances {
  up: number;
  down: number;
}

/** What one metric asks for. */
export interface Proposal {
  replicas: number;
  /** The value divided by its target. It is not finite for an AverageValue target at zero replicas. */
  ratio: number;
  /** The ratio once missing and unready pods are given the value that least favours the change. */
  adjustedRatio?: number;
  /** Why the metric asks for no change although its ratio is not 1. */
  keptBy?: 'tolerance' | 'uncertain-pods';
}

const MAX_REPLICAS = 2 ** 31 - 1;

const roundUp = (replicas: number): number => Math.min(Math.ceil(replicas), MAX_REPLICAS);

function isWithin(ratio: number, { up, down }: Tolerances): boolean {
  return ratio >= 1 - down && ratio <= 1 + up;
}

type Sums = Pick<PodsObservation, 'milli' | 'requestMilli' | 'samples'>;

/** The controller truncates the percentage, or the average, before it divides by the target. */
function podsRatio({ milli, requestMilli, samples }: Sums, { type, amount }: Target): number {
  const usage = type === 'Utilization' ? (milli * 100n) / requestMilli : milli / BigInt(samples);
  return Number(usage) / Number(amount);
}

/** For a scale-up, pods without a usable sample count as idle. For a scale-down, missing ones count as busy. */
function withAssumedPods(observation: PodsObservation, target: Target, ratio: number): Sums {
  const { missing, unready } = observation;
  const sums = { milli: observation.milli, requestMilli: observation.requestMilli, samples: observation.samples };
  if (ratio === 1) return sums;
  const busyPercent = target.amount > 100n ? target.amount : 100n;
  for (const { requestMilli } of ratio > 1 ? [...missing, ...unready] : missing) {
    sums.samples += 1;
    sums.requestMilli += requestMilli;
    if (ratio < 1) sums.milli += target.type === 'Utilization' ? (requestMilli * busyPercent) / 100n : target.amount;
  }
  return sums;
}

function proposeForPods(
  observation: PodsObservation,
  target: Target,
  current: number,
  tolerances: Tolerances,
): Proposal {
  const ratio = podsRatio(observation, target);
  if (observation.missing.length === 0 && (observation.unready.length === 0 || ratio <= 1)) {
    if (isWithin(ratio, tolerances)) return { replicas: current, ratio, keptBy: 'tolerance' };
    return { replicas: roundUp(ratio * observation.readyPods), ratio };
  }
  const assumed = withAssumedPods(observation, target, ratio);
  const adjustedRatio = podsRatio(assumed, target);
  if (isWithin(adjustedRatio, tolerances)) return { replicas: current, ratio, adjustedRatio, keptBy: 'tolerance' };
  const replicas = roundUp(adjustedRatio * assumed.samples);
  const direction = Math.sign(adjustedRatio - 1);
  const turnsAround = direction * (ratio - 1) < 0 || direction * (replicas - current) < 0;
  if (turnsAround) return { replicas: current, ratio, adjustedRatio, keptBy: 'uncertain-pods' };
  return { replicas, ratio, adjustedRatio };
}

function proposeForAverage(value: number, target: number, observed: number, tolerances: Tolerances): Proposal {
  const ratio = value / (target * observed);
  if (isWithin(ratio, tolerances)) return { replicas: observed, ratio, keptBy: 'tolerance' };
  return { replicas: roundUp(value / target), ratio };
}

function proposeForValue(
  seen: TotalObservation,
  target: Target,
  current: number,
  tolerances: Tolerances,
): Proposal | Error {
  const ratio = Number(seen.milli) / Number(target.amount);
  if (current === 0) return { replicas: roundUp(ratio), ratio };
  if (isWithin(ratio, tolerances)) return { replicas: current, ratio, keptBy: 'tolerance' };
  if (seen.readyPods === undefined) {
    return new Error('a Value target multiplies the ready pods, and the scale target has no pods; check its selector');
  }
  return { replicas: roundUp(ratio * seen.readyPods), ratio };
}

/** Returns the replicas that one metric asks for, or the error that keeps it from asking. */
export function propose(reading: MetricReading, replicas: Replicas, tolerances: Tolerances): Proposal | Error {
  const { spec, observation } = reading;
  if (!observation) return reading.error ?? new Error('the metric was not read');
  const target = reading.target ?? targetOf(spec);
  if (!target) return new Error(`the target does not suit a ${spec.type} metric; make its type and its field agree`);
  if (observation.kind === 'total') {
    if (target.type === 'Value') return proposeForValue(observation, target, replicas.current, tolerances);
    // The controller takes a negative sum of External items for an overflow.
    const overflows = spec.type === 'External' && observation.milli < 0n;
    const value = overflows ? 2 ** 63 : Number(observation.milli);
    return proposeForAverage(value, Number(target.amount), replicas.observed, tolerances);
  }
  if (observation.samples === 0) return new Error('no ready pod has a sample; wait for the pods, or check the source');
  if (target.type === 'Utilization' && observation.requestMilli === 0n) {
    return new Error('no pod with a sample requests the resource; set resources.requests');
  }
  return proposeForPods(observation, target, replicas.current, tolerances);
}
