import type { Feature } from '../feature.ts';

export const queues: Feature = { flags: [], assemble: () => ({}) };
