import { existsSync, globSync, mkdirSync, renameSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { runProcess, scratchDirectory } from './processes.ts';

/** From the PATH, or else unpacked from Debian's package, which needs no root. conda-forge's Prometheus lacks it. */
export async function findPromtool(): Promise<string> {
  if ((await runProcess('promtool', ['--version'])).code === 0) return 'promtool';
  const { TIDEGAUGE_CACHE, XDG_CACHE_HOME } = process.env;
  const cache = TIDEGAUGE_CACHE || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'tidegauge');
  const cached = join(cache, 'promtool');
  if (existsSync(cached)) return cached;

  const { path, remove } = scratchDirectory('promtool');
  const run = async (file: string, ...args: string[]) => (await runProcess(file, args, { cwd: path })).code === 0;
  mkdirSync(join(path, 'lists/partial'), { recursive: true });
  const apt = (...args: string[]) =>
    run('apt-get', `-oDir::State::lists=${path}/lists`, `-oDir::Cache=${path}`, ...args);
  try {
    await apt('update');
    // Debian 13 gave it a package of its own.
    if (!(await apt('download', 'promtool'))) await apt('download', 'prometheus');
    for (const file of globSync('*.deb', { cwd: path })) await run('dpkg-deb', '--extract', file, '.');
    mkdirSync(cache, { recursive: true });
    if (!(await run('cp', 'usr/bin/promtool', `${cached}.${process.pid}`))) {
      throw new Error('promtool is not on the PATH and apt could not fetch it; install it from a Prometheus release');
    }
    renameSync(`${cached}.${process.pid}`, cached);
    return cached;
  } finally {
    remove();
  }
}
