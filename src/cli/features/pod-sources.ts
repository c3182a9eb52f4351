import { createJsonPathCollector } from '../../collectors/json-path/collector.ts';
import { createScrapeCollector } from '../../collectors/scrape/collector.ts';
import type { Feature } from '../feature.ts';

export const podSources: Feature = {
  flags: [],
  assemble: ({ services }) => ({ collectors: [createJsonPathCollector(services), createScrapeCollector(services)] }),
};
