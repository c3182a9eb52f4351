import { createJsonPathCollector } from '../../sources/json-path/collector.ts';
import { createScrapeCollector } from '../../sources/scrape/collector.ts';
import type { Feature } from '../feature.ts';

export const podSources: Feature = {
  flags: [],
  assemble: ({ services }) => ({ collectors: [createJsonPathCollector(services), createScrapeCollector(services)] }),
};
