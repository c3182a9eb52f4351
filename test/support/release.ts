// What the compatibility tests share: the release's samples, and the package as its users install it.
import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import manifest from '../../package.json' with { type: 'json' };
import { ROOT } from './adapter.ts';
import { runProcess, scratchDirectory } from './processes.ts';

const SAMPLES = join(ROOT, 'test/fixtures/compatibility');

export const readSample = (name: string) => readFileSync(join(SAMPLES, '0.1.0', name), 'utf8');
export const parseSample = (name: string) => parse(readSample(name));

/** A user's project, which holds the samples and has a fresh build of the package in its node_modules. */
export async function userProject() {
  const project = scratchDirectory('release');
  const installed = join(project.path, 'node_modules/tidegauge');
  mkdirSync(installed, { recursive: true });
  const { code, stdout, stderr } = await runProcess(process.execPath, [join(ROOT, 'tools/build.ts'), installed]);
  if (code !== 0) throw new Error(`the build failed:\n${stdout}${stderr}`);
  cpSync(join(ROOT, 'package.json'), join(installed, 'package.json'));
  symlinkSync(join(ROOT, 'node_modules'), join(installed, 'node_modules'));
  cpSync(join(SAMPLES, '0.1.0'), project.path, { recursive: true });
  cpSync(join(SAMPLES, 'lost.d.ts'), join(project.path, 'lost.d.ts'));
  project.write('package.json', '{"type": "module"}');
  return { ...project, command: join(installed, manifest.bin.tidegauge) };
}
