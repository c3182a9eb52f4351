import type { Feature } from '../feature.ts';

export const prometheus: Feature = { flags: [], assemble: () => ({}) };
