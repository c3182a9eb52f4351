import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Collector, CollectorServices } from '../collectors/collector.ts';
import { loadCollectors } from '../collectors/plugin.ts';
import { errorMessage } from '../support/errors.ts';
import { type Flag, type Flags, UsageError } from '../support/flags.ts';

const LOOKS_LIKE_FILE = /^[./]|^[^@/]*\.[cm]?[jt]s$/;

function toImportSpecifier(module: string): string {
  if (existsSync(module)) return pathToFileURL(resolve(module)).href;
  if (LOOKS_LIKE_FILE.test(module))
    throw new Error(`there is no file ${resolve(module)}; check the path and the mount`);
  return module;
}

async function load(module: string, services: CollectorServices): Promise<Collector[]> {
  try {
    const collectors = await loadCollectors(
      (await import(toImportSpecifier(module))) as { default?: unknown },
      services,
    );
    services.logger.info({ module, collectors: collectors.map(({ name }) => name) }, 'loaded a plugin');
    return collectors;
  } catch (error) {
    throw new UsageError(`--plugin ${module} cannot be used: ${errorMessage(error)}`);
  }
}

export const pluginFlags: readonly Flag[] = [
  {
    name: 'plugin',
    value: 'MODULE',
    help: "a file or an installed package that adds collectors; it runs with all of the adapter's rights; repeatable",
  },
];

export async function loadPlugins(flags: Flags, services: CollectorServices): Promise<Collector[]> {
  const collectors: Collector[] = [];
  for (const module of new Set(flags.all('plugin').filter(Boolean))) collectors.push(...(await load(module, services)));
  return collectors;
}
