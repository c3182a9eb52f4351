// Builds dist/: in the checkout, or in the folder given as an argument.
// Bundling drops the parts of the libraries that are never called, which `serve` would hold in memory.
import { execFileSync } from 'node:child_process';
import { globSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join, matchesGlob, resolve, sep } from 'node:path';
import { build, type Metafile, type Plugin } from 'esbuild';
import manifest from '../package.json' with { type: 'json' };

const ROOT = join(import.meta.dirname, '..');
const DIST = process.argv[2] ? resolve(process.argv[2], 'dist') : join(ROOT, 'dist');

// Drivers load on first use and read files of their own, so they stay in node_modules. So does whatever the code
// loads with createRequire, which esbuild does not follow.
const DRIVERS = ['@aws-sdk/*', '@nats-io/*', '@platformatic/kafka', 'pg'];

// Bundled CommonJS libraries still call require for Node's own modules.
const REQUIRE =
  "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);";

/** `await import('yaml')` gives a CommonJS package's named exports in Node, but esbuild gives only `default`. */
const namedExports: Plugin = {
  name: 'named-exports',
  setup(build) {
    build.onResolve({ filter: /^[^./]/ }, async ({ kind, importer, path }) => {
      if (kind !== 'dynamic-import' || !importer.startsWith(join(ROOT, 'src') + sep)) return undefined;
      if (isBuiltin(path) || DRIVERS.some((driver) => matchesGlob(path, driver))) return undefined;
      const { 'module.exports': commonJs, ...named } = await import(path);
      return commonJs && { path, namespace: 'named-exports', pluginData: Object.keys(named) };
    });
    build.onLoad({ filter: /./, namespace: 'named-exports' }, ({ path, pluginData }) => ({
      contents: `export { ${pluginData.join(', ')} } from ${JSON.stringify(path)};`,
      resolveDir: ROOT,
    }));
  },
};

/** An ES import of a built-in runs its every getter, and those of `node:http` load undici: 4 MiB that nothing uses. */
const lazyBuiltins: Plugin = {
  name: 'lazy-builtins',
  setup(build) {
    build.onResolve({ filter: /^(node:)?http$/ }, ({ kind }) =>
      kind === 'import-statement' ? { path: 'http', namespace: 'lazy-builtins' } : undefined,
    );
    build.onLoad({ filter: /./, namespace: 'lazy-builtins' }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule(${JSON.stringify(path)});`,
    }));
  },
};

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
    external: DRIVERS,
    plugins: [namedExports, lazyBuiltins],
    banner: { js: REQUIRE },
    legalComments: 'none',
    sourcemap: 'linked',
    sourcesContent: false,
    metafile: true,
    logLevel: 'warning',
  });
  return metafile;
}

/** esbuild leaves regexes as they are, and one character beyond ASCII makes V8 keep a whole file at two bytes each. */
function escapeToAscii(): void {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  for (const file of globSync(join(DIST, '**/*.js'))) {
    writeFileSync(file, readFileSync(file, 'utf8').replace(/[\u0080-\uffff]/g, escaped));
  }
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
escapeToAscii();
writeLauncher();
writeTypes();
