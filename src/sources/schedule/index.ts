import schema from '../../../schemas/collectors/schedule.json' with { type: 'json' };
import type { Source } from '../source.ts';
import { createScheduleCollector } from './collector.ts';

export const schedule: Source = {
  name: 'schedule',
  schema,
  flags: [],
  createCollector: ({ services }) => createScheduleCollector(services),
};
