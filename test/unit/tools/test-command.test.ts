import { cpSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { hasFields } from '../../support/assertions.ts';
import { runProcess, scratchDirectory } from '../../support/processes.ts';

const ROOT = join(import.meta.dirname, '../../..');
const GOOD = 'test/good.test.ts';

// A project of its own keeps these runs away from the results and the coverage of the run that they are part of.
const project = scratchDirectory('test-command');
t.teardown(project.remove);
for (const folder of ['src', 'test/bad']) mkdirSync(join(project.path, folder), { recursive: true });
for (const file of ['.taprc', 'test/support/plain-children.ts']) cpSync(join(ROOT, file), join(project.path, file));
symlinkSync(join(ROOT, 'node_modules'), join(project.path, 'node_modules'));
project.write('package.json', '{"type": "module"}');

const inherited = Object.keys(process.env).filter((name) => /^(_?TAP|NODE_V8_COVERAGE)/.test(name));
const env = Object.fromEntries(inherited.map((name) => [name, undefined]));
const runTests = (...args: string[]) =>
  runProcess(process.execPath, [join(ROOT, 'tools/test.ts'), ...args], { cwd: project.path, env });
const writeTest = (file: string, body: string) =>
  project.write(file, `import t from 'tap'; import { execFileSync } from 'node:child_process';\n${body}`);

writeTest(GOOD, `t.pass('one'); t.test('nested', async (t) => t.pass('two'));`);

t.test('a test that is named twice runs once', async (t) => {
  const stdout = /^ok +test\/good.test.ts \(2 assertions, .*\)\n\n2 passed, 0 failed\n$/;
  hasFields(t, await runTests(GOOD, GOOD), { code: 0, stdout });
});

t.test('a path with no tests fails the run before it starts, and is named', async (t) => {
  const mistyped = ['test/unti', 'test/god.test.ts', 'src'];
  t.strictSame(await runTests(GOOD, ...mistyped), {
    code: 1,
    stdout: '',
    stderr: mistyped.map((path) => `No tests at ${path}. Name a test file, or a folder that holds some.\n`).join(''),
  });
});

t.test('a file fails unless it asserts something, skips nothing and ends well', async (t) => {
  const bodies = {
    exits: `t.pass('fine'); process.exitCode = 3;`,
    fails: `t.test('sums', async (t) => { t.pass('fine'); t.equal(1 + 1, 3, 'the sum'); });`,
    killed: `process.kill(process.pid, 'SIGKILL');`,
    silent: `t.test('nothing', async () => {});`,
    skips: `t.pass('fine'); t.test('later', { skip: true }, async () => {});`,
  };
  for (const [name, body] of Object.entries(bodies)) writeTest(`test/bad/${name}.test.ts`, body);
  const { code, stdout } = await runTests('test/bad', GOOD);
  t.equal(code, 1);
  // The files run in parallel, so their lines come in any order.
  t.strictSame(stdout.match(/^(FAIL|ok  ) \S+/gm)?.sort(), [
    ...Object.keys(bodies).map((name) => `FAIL test/bad/${name}.test.ts`),
    `ok   ${GOOD}`,
  ]);
  t.match(stdout, /not ok 2 - the sum\n[^]*-3\n\s*\+2\n/, 'the failure is shown');
  t.notMatch(stdout, /ok \d+ - fine/, 'what passed is not');
  t.match(stdout, /\n5 passed, 5 failed\n$/);
  t.equal((await runTests('test/bad/silent.test.ts')).code, 1, 'tap alone would pass this one');
});

t.test("a test's child has none of tap's loaders, and counts towards the coverage of all of src/", async (t) => {
  project.write('src/child.ts', 'console.log(JSON.stringify([process.execArgv, process.env.NODE_OPTIONS]));\n');
  project.write('src/unloaded.ts', 'export const answer: number = 42;\n');
  writeTest('test/child.test.ts', `t.equal(String(execFileSync(process.execPath, ['src/child.ts'])), '[[],""]\\n');`);
  const stdout = /\nLines +: 50% \( 1\/2 \)\n[^]*\n1 passed, 0 failed\n$/;
  hasFields(t, await runTests('--coverage', 'test/child.test.ts'), { code: 0, stdout });
});
