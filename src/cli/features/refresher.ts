import type { Feature } from '../feature.ts';

export const refresher: Feature = { flags: [], assemble: () => ({}) };
