import type { Feature } from '../feature.ts';

export const kubeMetricsAdapter: Feature = { flags: [], assemble: () => ({}) };
