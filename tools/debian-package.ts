// For the one program that conda-forge lacks. It unpacks the system's own package into the cache, and needs no root.
import { execFileSync } from 'node:child_process';
import { existsSync, globSync, mkdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { cacheDirectory, which } from './programs.ts';

/** A PATH on which the program is found. */
export function pathWithDebianProgram(name: string, env = process.env): string {
  const root = join(cacheDirectory(env), `debian-${name}`);
  const path = [env.PATH, '/usr/sbin', join(root, 'usr/sbin'), join(root, 'usr/bin')].join(delimiter);
  if (which(name, path)) return path;
  if (!existsSync('/usr/bin/apt-get'))
    throw new Error(`${name} is not on the PATH; install it, as with "brew install ${name}".`);
  console.error(`Unpacking the system's ${name} package into ${root}`);
  mkdirSync(join(root, 'lists/partial'), { recursive: true });
  const apt = [
    '-q',
    '-o',
    `Dir::State::Lists=${join(root, 'lists')}`,
    '-o',
    `Dir::Cache=${root}`,
    '-o',
    'APT::Sandbox::User=root',
  ];
  const run = (file: string, args: string[]) => execFileSync(file, args, { cwd: root, stdio: ['ignore', 2, 2] });
  run('apt-get', [...apt, 'update']);
  run('apt-get', [...apt, 'download', name]);
  for (const archive of globSync(`${name}_*.deb`, { cwd: root })) run('dpkg-deb', ['--extract', archive, '.']);
  return path;
}
