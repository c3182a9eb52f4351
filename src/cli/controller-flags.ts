import { type ControllerSettings, DEFAULT_SETTINGS } from '../autoscaling/index.ts';
import { formatDuration } from '../support/duration.ts';
import type { Flag, Flags } from '../support/flags.ts';

/** These flags describe a kube-controller-manager that does not run with its defaults. */
export const CONTROLLER_FLAGS: readonly Flag[] = [
  {
    name: 'tolerance',
    value: 'RATIO',
    default: String(DEFAULT_SETTINGS.tolerance),
    help: "the controller's --horizontal-pod-autoscaler-tolerance",
  },
  {
    name: 'downscale-stabilization',
    value: 'DURATION',
    default: formatDuration(DEFAULT_SETTINGS.downscaleStabilizationMs),
    help: "the controller's --horizontal-pod-autoscaler-downscale-stabilization",
  },
];

export function controllerSettings(flags: Flags): ControllerSettings {
  return {
    tolerance: flags.number('tolerance', 0, 1) ?? DEFAULT_SETTINGS.tolerance,
    downscaleStabilizationMs: flags.duration('downscale-stabilization') ?? DEFAULT_SETTINGS.downscaleStabilizationMs,
  };
}
