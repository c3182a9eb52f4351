import type { Feature } from '../feature.ts';

export const delegation: Feature = { flags: [], assemble: () => ({}) };
