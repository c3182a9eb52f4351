import type { Feature } from '../feature.ts';

export const podSources: Feature = { flags: [], assemble: () => ({}) };
