import schema from '../../../schemas/collectors/scrape.json' with { type: 'json' };
import type { Source } from '../source.ts';
import { createScrapeCollector } from './collector.ts';

export const scrape: Source = {
  name: 'scrape',
  schema,
  flags: [],
  createCollector: ({ services }) => createScrapeCollector(services),
};
