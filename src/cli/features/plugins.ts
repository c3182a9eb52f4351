import type { Feature } from '../feature.ts';

export const plugins: Feature = { flags: [], assemble: () => ({}) };
