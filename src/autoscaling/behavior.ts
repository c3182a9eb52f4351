import type { Behavior, ScalingPolicy, ScalingRules } from '../kube/hpa.ts';
import { parseMilli } from '../kube/quantity.ts';
import type { Tolerances } from './proposal.ts';

/** The kube-controller-manager flags that affect the replica count. They cannot be read through any API. */
export interface ControllerSettings {
  /** `--horizontal-pod-autoscaler-tolerance` */
  tolerance: number;
  /** `--horizontal-pod-autoscaler-downscale-stabilization` */
  downscaleStabilizationMs: number;
}

export const DEFAULT_SETTINGS: ControllerSettings = { tolerance: 0.1, downscaleStabilizationMs: 300_000 };

export interface Rules {
  windowMs: number;
  select: NonNullable<ScalingRules['selectPolicy']>;
  policies: readonly ScalingPolicy[];
}

const DEFAULT_POLICIES: Record<keyof Behavior, ScalingPolicy[]> = {
  scaleUp: [
    { type: 'Pods', value: 4, periodSeconds: 15 },
    { type: 'Percent', value: 100, periodSeconds: 15 },
  ],
  scaleDown: [{ type: 'Percent', value: 100, periodSeconds: 15 }],
};

/** Returns the rules for one direction, with the defaults of the API server and the controller filled in. */
export function resolveRules(
  behavior: Behavior | undefined,
  direction: keyof Behavior,
  settings: ControllerSettings,
): Rules {
  const rules = behavior?.[direction];
  const seconds = rules?.stabilizationWindowSeconds ?? undefined;
  const defaultWindowMs = direction === 'scaleUp' ? 0 : settings.downscaleStabilizationMs;
  return {
    windowMs: seconds === undefined ? defaultWindowMs : seconds * 1000,
    select: rules?.selectPolicy ?? 'Max',
    policies: rules?.policies ?? DEFAULT_POLICIES[direction],
  };
}

export function tolerancesOf(behavior: Behavior | undefined, settings: ControllerSettings): Tolerances {
  const parseTolerance = (rules: ScalingRules | undefined): number => {
    const milli = rules?.tolerance === undefined ? undefined : parseMilli(rules.tolerance);
    // The controller multiplies here, and dividing can differ from that in the last bit.
    return milli === undefined ? settings.tolerance : Number(milli) * 0.001;
  };
  return { up: parseTolerance(behavior?.scaleUp), down: parseTolerance(behavior?.scaleDown) };
}

/** A past change of the replica count. `change` is negative for a scale-down. */
export interface Rescale {
  at: number;
  change: number;
}

export interface ScaleState {
  now: number;
  current: number;
  rescales: readonly Rescale[];
}

/** Returns the furthest replica count that the policies allow now. `sign` is 1 for up and -1 for down. */
export function rateLimit({ select, policies }: Rules, sign: 1 | -1, { now, current, rescales }: ScaleState): number {
  if (select === 'Disabled') return current;
  const steps = policies.map(({ type, value, periodSeconds }) => {
    const recent = rescales.filter(({ at }) => at > now - periodSeconds * 1000);
    const start = recent.reduce((replicas, { change }) => replicas - change, current);
    const scaled = start * (1 + (sign * value) / 100);
    const byPercent = sign > 0 ? Math.ceil(scaled) : Math.trunc(scaled);
    return sign * ((type === 'Pods' ? start + sign * value : byPercent) - current);
  });
  return current + sign * Math.max(select === 'Min' ? Math.min(...steps) : Math.max(...steps), 0);
}
