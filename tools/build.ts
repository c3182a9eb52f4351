// Builds dist/: in the checkout, or in the folder given as an argument.
// Bundling drops the parts of the libraries that are never called, which `serve` would hold in memory.
import { execFileSync } from 'node:child_process';
import { globSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, matchesGlob, relative, resolve } from 'node:path';
import { build, type Metafile, type Plugin } from 'esbuild';
import manifest from '../package.json' with { type: 'json' };

const ROOT = join(import.meta.dirname, '..');
const DIST = process.argv[2] ? resolve(process.argv[2], 'dist') : join(ROOT, 'dist');

/** Drivers read files of their own, so whatever a source's driver.ts loads on first use stays in node_modules. */
const externalDrivers: Plugin = {
  name: 'external-drivers',
  setup(build) {
    build.onResolve({ filter: /^[^./]/ }, ({ kind, importer, path }) =>
      kind === 'dynamic-import' && matchesGlob(relative(ROOT, importer), 'src/sources/*/driver.ts')
        ? { path, external: true }
        : undefined,
    );
  },
};

// Bundled CommonJS libraries still call require for Node's own modules.
const REQUIRE =
  "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);";

async function bundle(): Promise<Metafile> {
  const { metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: [
      { in: 'src/cli/main.ts', out: 'main' },
      { in: 'src/index.ts', out: 'index' },
    ],
    outdir: DIST,
    chunkNames: 'chunks/[name]-[hash]',
    bundle: true,
    splitting: true,
    minify: true,
    format: 'esm',
    platform: 'node',
    target: 'node24',
    external: ['@aws-sdk/*'],
    plugins: [externalDrivers],
    banner: { js: REQUIRE },
    legalComments: 'none',
    sourcemap: 'linked',
    sourcesContent: false,
    metafile: true,
    logLevel: 'warning',
  });
  return metafile;
}

function writeLauncher(): void {
  const source = readFileSync(join(ROOT, 'tools/launcher.js'), 'utf8');
  const launcher = source.replaceAll('NEEDED_VERSION', manifest.engines.node.replace('>=', ''));
  writeFileSync(join(DIST, 'tidegauge.js'), launcher, { mode: 0o755 });
}

function writeLicences({ outputs }: Metafile): void {
  const files = Object.values(outputs).flatMap(({ inputs }) => Object.keys(inputs));
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []));
  const notices = [...folders].sort().map((folder) => {
    const read = (file: string) => readFileSync(join(ROOT, folder, file), 'utf8');
    const { name, version, license } = JSON.parse(read('package.json'));
    const texts = globSync('{LICEN,licen,Licen,NOTICE}*', { cwd: join(ROOT, folder) }).map(read);
    return [`${name} ${version} (${license})`, ...texts].join('\n\n');
  });
  writeFileSync(join(DIST, 'LICENSES.txt'), notices.join(`\n${'-'.repeat(80)}\n`));
}

function writeTypes(): void {
  const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
  const args = ['--project', join(ROOT, 'tools/tsconfig.types.json'), '--outDir', join(DIST, 'types')];
  execFileSync(process.execPath, [tsc, ...args], { stdio: 'inherit' });
}

rmSync(DIST, { recursive: true, force: true });
writeLicences(await bundle());
writeLauncher();
writeTypes();
