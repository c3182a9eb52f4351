import schema from '../../../schemas/collectors/json-path.json' with { type: 'json' };
import type { Source } from '../source.ts';
import { createJsonPathCollector } from './collector.ts';

export const jsonPath: Source = {
  name: 'json-path',
  schema,
  flags: [],
  createCollector: ({ services }) => createJsonPathCollector(services),
};
