import { chmodSync, copyFileSync, existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import t, { type Test } from 'tap';
import { programs } from '../../../tools/programs.ts';
import { runProcess, scratchDirectory } from '../../support/processes.ts';

const group = { name: 'sample', packages: ['sample=1.0'], binaries: ['sample-server'] };
// Its fourth argument is the prefix.
const MICROMAMBA = 'echo run >> "$0.log"; /bin/mkdir -p "$4/bin"; /bin/cp "$0" "$4/bin/sample-server"';

// The progress of these pretended installations would read as real in the suite's output.
t.capture(console, 'error');

function machine(t: Test, scripts: Record<string, string>) {
  const directory = scratchDirectory('programs');
  t.teardown(directory.remove);
  for (const [name, script] of Object.entries(scripts)) chmodSync(directory.write(name, `#!/bin/sh\n${script}`), 0o700);
  const file = (name: string) => join(directory.path, name);
  return { ...directory, file, env: { PATH: directory.path, TIDEGAUGE_CACHE: file('cache') } };
}

t.test('concurrent callers share one installation', async (t) => {
  const { env, file } = machine(t, { micromamba: MICROMAMBA });
  const found = await Promise.all([1, 2, 3].map(() => programs(group, env)));
  for (const paths of found) t.match(paths['sample-server'], /cache\/sample-\w+\/bin\/sample-server$/);
  t.equal(readFileSync(file('micromamba.log'), 'utf8'), 'run\n');
});

t.test('programs on the PATH serve when asked for, or when micromamba is missing or fails', async (t) => {
  const asked = machine(t, { micromamba: MICROMAMBA, 'sample-server': '' });
  const [missing, failing] = [
    machine(t, { 'sample-server': '' }),
    machine(t, { micromamba: 'exit 1', 'sample-server': '' }),
  ];
  Object.assign(asked.env, { TIDEGAUGE_PROGRAMS: 'path' });
  for (const { env, file } of [asked, missing, failing]) {
    t.strictSame(await programs(group, env), { 'sample-server': file('sample-server') });
  }
  await t.rejects(programs({ ...group, exact: true }, missing.env), /Install micromamba/);
});

t.test('with neither, it says what to install', async (t) => {
  await t.rejects(
    programs(group, machine(t, {}).env),
    /sample=1.0 from conda-forge; or put these on the PATH: sample-server/,
  );
  await t.rejects(
    programs(group, machine(t, { micromamba: 'echo offline; exit 1' }).env),
    /could not install.*\noffline/,
  );
});

t.test('setup runs npm ci only for a node_modules that is missing or behind, and never for a link', async (t) => {
  const lock = (version: string) => JSON.stringify({ packages: { 'node_modules/a': { version } } });
  async function installs(prepare: (project: ReturnType<typeof machine>) => void) {
    const project = machine(t, { npm: 'echo "$@" > "$0.log"' });
    mkdirSync(project.file('tools'));
    copyFileSync(join(import.meta.dirname, '../../../tools/setup.js'), project.file('tools/setup.js'));
    project.write('package.json', '{"type":"module"}');
    project.write('package-lock.json', lock('2'));
    prepare(project);
    t.equal((await runProcess(process.execPath, [project.file('tools/setup.js')], { env: project.env })).code, 0);
    return existsSync(project.file('npm.log')) && readFileSync(project.file('npm.log'), 'utf8');
  }
  const holding = (version: string) => (project: ReturnType<typeof machine>) => {
    mkdirSync(project.file('node_modules'));
    project.write('node_modules/.package-lock.json', lock(version));
  };
  t.match(await installs(() => {}), /^ci --ignore-scripts/);
  t.match(await installs(holding('1')), /^ci /);
  t.equal(await installs(holding('2')), false);
  t.equal(await installs(({ file }) => symlinkSync(file('tools'), file('node_modules'))), false);
});
