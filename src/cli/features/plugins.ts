import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Collector, CollectorServices } from '../../collectors/collector.ts';
import { collectorsOf } from '../../collectors/plugin.ts';
import { messageOf } from '../../support/errors.ts';
import type { Feature } from '../feature.ts';
import { UsageError } from '../flags.ts';

const LOOKS_LIKE_FILE = /^[./]|^[^@/]*\.[cm]?[jt]s$/;

function specifierOf(module: string): string {
  if (existsSync(module)) return pathToFileURL(resolve(module)).href;
  if (LOOKS_LIKE_FILE.test(module))
    throw new Error(`there is no file ${resolve(module)}; check the path and the mount`);
  return module;
}

async function load(module: string, services: CollectorServices): Promise<Collector[]> {
  try {
    const collectors = await collectorsOf((await import(specifierOf(module))) as { default?: unknown }, services);
    services.logger.info({ module, collectors: collectors.map(({ name }) => name) }, 'loaded a plugin');
    return collectors;
  } catch (error) {
    throw new UsageError(`--plugin ${module} cannot be used: ${messageOf(error)}`);
  }
}

export const plugins: Feature = {
  flags: [
    {
      name: 'plugin',
      value: 'MODULE',
      help: "a file or an installed package that adds collectors; it runs with all of the adapter's rights; repeatable",
    },
  ],
  async assemble({ flags, services }) {
    const collectors: Collector[] = [];
    for (const module of new Set(flags.all('plugin').filter(Boolean)))
      collectors.push(...(await load(module, services)));
    return { collectors };
  },
};
