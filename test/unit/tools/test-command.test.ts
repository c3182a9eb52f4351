import { join } from 'node:path';
import t from 'tap';
import { hasFields } from '../../support/assertions.ts';
import { runProcess } from '../../support/processes.ts';

const ROOT = join(import.meta.dirname, '../../..');
const GOOD = 'test/unit/tools/assertions.test.ts';

const runTests = (...paths: string[]) => runProcess(process.execPath, ['tools/test.ts', ...paths], { cwd: ROOT });

t.test('a test that is named twice runs once', async (t) => {
  hasFields(t, await runTests(GOOD, GOOD), { code: 0, stdout: /^ok +\S+ \(.*\)\n\n\d+ passed, 0 failed\n$/ });
});

t.test('a path with no tests fails the run before it starts, and is named', async (t) => {
  const mistyped = ['test/unti', 'test/unit/tools/asertions.test.ts', 'docs'];
  t.strictSame(await runTests(GOOD, ...mistyped), {
    code: 1,
    stdout: '',
    stderr: mistyped.map((path) => `No tests at ${path}. Name a test file, or a folder that holds some.\n`).join(''),
  });
});
