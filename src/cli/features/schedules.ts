import type { Feature } from '../feature.ts';

export const schedules: Feature = { flags: [], assemble: () => ({}) };
