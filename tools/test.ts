// Installs the programs that the tests run, then runs them all, or the files and folders that are named.
import { globSync } from 'node:fs';
import { join } from 'node:path';
import { HELM, KUSTOMIZE } from '../test/support/chart.ts';
import { QUEUE_PROGRAMS } from '../test/support/queues/programs.ts';
import { debianProgram, NATS_SERVER, PROMTOOL, VICTORIA_METRICS } from './debian-package.ts';
import { ETCD, KUBERNETES, KUBERNETES_1_21, PROMETHEUS, programs } from './programs.ts';
import { runTests } from './run-tests.ts';

const named = process.argv.slice(2);
const findTests = (path: string) => globSync(path.endsWith('.ts') ? path : join(path, '**/*.test.ts'));

const unmatched = named.filter((path) => findTests(path).length === 0);
if (unmatched.length > 0) {
  for (const path of unmatched) console.error(`No tests at ${path}. Name a test file, or a folder that holds some.`);
  process.exit(1);
}

// Named tests install what they need as they go. A whole run does it first, so that no test's clock is running.
if (named.length === 0) {
  try {
    for (const group of [ETCD, KUBERNETES, KUBERNETES_1_21, PROMETHEUS, HELM, KUSTOMIZE, ...QUEUE_PROGRAMS])
      await programs(group);
    for (const program of [NATS_SERVER, PROMTOOL, VICTORIA_METRICS]) debianProgram(program);
  } catch (error) {
    console.error((error as Error).message);
    process.exit(1);
  }
}

const files = new Set((named.length > 0 ? named : ['test']).flatMap(findTests));
process.exitCode = (await runTests([...files].sort())) ? 0 : 1;
