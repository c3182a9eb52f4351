// Installs the programs that the tests run, then runs them all, or the files and folders that are named.
import { spawnSync } from 'node:child_process';
import { globSync } from 'node:fs';
import { join } from 'node:path';
import { HELM, KUSTOMIZE } from '../test/support/chart.ts';
import { QUEUE_PROGRAMS } from '../test/support/queues/programs.ts';
import { debianProgram, NATS_SERVER, PROMTOOL } from './debian-package.ts';
import { ETCD, KUBERNETES, KUBERNETES_1_21, PROMETHEUS, programs } from './programs.ts';

const ROOT = join(import.meta.dirname, '..');
const named = process.argv.slice(2);

// Named tests install what they need as they go. A whole run does it first, so that no test's clock is running.
if (named.length === 0) {
  try {
    for (const group of [ETCD, KUBERNETES, KUBERNETES_1_21, PROMETHEUS, HELM, KUSTOMIZE, ...QUEUE_PROGRAMS])
      await programs(group);
    for (const program of [NATS_SERVER, PROMTOOL]) debianProgram(program);
  } catch (error) {
    console.error((error as Error).message);
    process.exit(1);
  }
}

function tap(...args: string[]): number {
  return (
    spawnSync(process.execPath, [join(ROOT, 'node_modules/.bin/tap'), ...args], { cwd: ROOT, stdio: 'inherit' })
      .status ?? 1
  );
}

// Until it has been rebuilt, tap loads the TypeScript plugin that .taprc switches off.
process.exitCode =
  tap('build') || tap('run', ...(named.length > 0 ? named : globSync('test/**/*.test.ts', { cwd: ROOT }).sort()));
