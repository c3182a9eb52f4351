// Installs the npm packages, Node 24 among them, when they are missing or behind the lockfile.
// It runs before they exist, so it is plain JavaScript for Node 20.
import { spawn } from 'node:child_process';
import { existsSync, lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const modules = join(root, 'node_modules');

function packagesIn(lockfile) {
  try {
    return JSON.parse(readFileSync(lockfile, 'utf8')).packages;
  } catch {
    return undefined;
  }
}

function isCurrent() {
  // A linked folder belongs to another checkout, and `npm ci` would empty it.
  if (lstatSync(modules, { throwIfNoEntry: false })?.isSymbolicLink()) return true;
  const installed = packagesIn(join(modules, '.package-lock.json'));
  if (!installed) return false;
  return Object.entries(packagesIn(join(root, 'package-lock.json')) ?? {}).every(([path, wanted]) => {
    if (!path.startsWith('node_modules/')) return true;
    return installed[path] ? installed[path].version === wanted.version : wanted.optional || wanted.devOptional;
  });
}

async function install() {
  console.error('Installing npm packages (npm ci)');
  const started = Date.now();
  const report = () => console.error(`  still installing (${Math.round((Date.now() - started) / 1000)} s)`);
  const progress = setInterval(report, 5000);
  // An older Node is warned about for every package, although the scripts will run on the one being installed.
  const args = ['ci', '--ignore-scripts', '--include=dev', '--include=optional', '--loglevel=error'];
  const npm = spawn('npm', args, { cwd: root, stdio: ['ignore', 2, 2] });
  npm.on('error', (error) => console.error(error.message));
  const code = await new Promise((resolve) => npm.on('close', resolve));
  clearInterval(progress);
  return code === 0;
}

if (!isCurrent() && !(await install())) {
  console.error('npm ci failed; mend what it reports above, then run this command again.');
  process.exitCode = 1;
} else if (Number.parseInt(process.versions.node, 10) < 24 && !existsSync(join(modules, '.bin', 'node'))) {
  console.error(`npm has no Node 24 for ${process.platform}-${process.arch}; install it from https://nodejs.org.`);
  process.exitCode = 1;
}
