import type { Feature } from '../feature.ts';

export const datadog: Feature = { flags: [], assemble: () => ({}) };
