import { join } from 'node:path';
import t from 'tap';
import { ROOT } from '../support/adapter.ts';
import { hasFields } from '../support/assertions.ts';
import { CHART, helm, objectsIn, renderChart } from '../support/chart.ts';
import { runProcess } from '../support/processes.ts';
import { parseSample, readSample, userProject } from '../support/release.ts';

t.test('every chart value of the release keeps its default', async (t) => {
  const released = parseSample('chart-values.yaml');
  hasFields(t, objectsIn(await helm(['show', 'values', CHART])), [released]);
  t.equal(await renderChart(released), await renderChart(), 'and the schema accepts them all');
});

t.test('the chart values that values.yaml only describes still work', async (t) => {
  const render = async (kind: string, values: object) =>
    objectsIn(await renderChart(values)).filter((object) => object.kind === kind);
  const container = async (values: object) => (await render('Deployment', values))[0].spec.template.spec.containers[0];
  const ports = async (values: object) => (await container(values)).ports.map((port: any) => port.containerPort);
  t.strictSame(await ports({}), [10250, 7979]);
  t.strictSame(await ports({ hostNetwork: true }), [10270, 10271]);

  const delegates = [{ url: 'https://old.test', ca: '-----BEGIN CERTIFICATE-----THE-CA', serverName: 'old.svc' }];
  const rendered = await renderChart({ delegates, global: {}, enabled: true });
  for (const part of [/https:\/\/old\.test/, /THE-CA/, /old\.svc/]) t.match(rendered, part);

  const issuerRef = { name: 'ours', kind: 'ClusterIssuer', group: 'cert-manager.io' };
  const certificates = await render('Certificate', { certificates: { source: 'cert-manager', issuerRef } });
  hasFields(t, certificates, [{ spec: { issuerRef } }]);
});

t.test("the package's types keep all that the release declared", async (t) => {
  const project = await userProject();
  t.teardown(project.remove);

  /** The compiler's complaints. */
  async function compile(...files: string[]): Promise<string> {
    const typeRoots = [join(ROOT, 'node_modules/@types')];
    const compilerOptions = { noEmit: true, rootDir: '.', noErrorTruncation: true, typeRoots };
    const config = { extends: join(ROOT, 'tsconfig.json'), compilerOptions, files, include: [] };
    const args = [
      join(ROOT, 'node_modules/typescript/bin/tsc'),
      '-p',
      project.write('tsconfig.json', JSON.stringify(config)),
    ];
    const { code, stdout, stderr } = await runProcess(process.execPath, args, { cwd: project.path });
    return code === 0 ? '' : `exit status ${code}\n${stdout}${stderr}`;
  }

  const declarations = readSample('exports.d.ts');
  const exported = [...declarations.matchAll(/^export (declare )?\w+ (\w+)(<)?/gm)];
  t.equal(exported.length, 81);

  /** A module that compiles only if `current` has lost nothing of the release's declarations. */
  function comparison(current: string): string {
    const checks = exported.map(([, isValue, name, isGeneric]) => {
      const type = (module: string) => `${isValue ? 'typeof ' : ''}${module}.${name}${isGeneric ? '<string>' : ''}`;
      return `nothing<Lost<${type('current')}, ${type('released')}, '${name}'>>();`;
    });
    const lines = [
      `import type * as current from '${current}';`,
      "import type * as released from './exports.d.ts';",
      "import type { Lost } from './lost.d.ts';",
      'declare function nothing<_Paths extends never>(): void;',
    ];
    return project.write('comparison.ts', [...lines, ...checks].join('\n'));
  }

  t.equal(await compile(comparison('tidegauge'), 'plugin.ts', 'program.ts'), '');

  const compileEdited = (edits: [string, string][]) => {
    project.write(
      'edited.d.ts',
      edits.reduce((text, [from, to]) => text.replace(from, to), declarations),
    );
    return compile(comparison('./edited.d.ts'));
  };
  const additions = await compileEdited([
    ['readonly what: string;', 'readonly what: string; readonly code: string;'],
    ['retryAfterMs?: number)', 'retryAfterMs?: number | { path: string }, more?: object)'],
    ["'Stale'", "'Stale' | 'Novel'"],
    ["type: 'gcp';", "type: 'gcp' } | { type: 'azure';"],
    ['monotonic(): number;', 'monotonic(): number; sleep(): void;'],
  ]);
  t.equal(additions, '', 'the comparison accepts additions');
  const losses = await compileEdited([
    ['toPod?: boolean;', ''],
    ['readySince:', 'readyAt:'],
    ["'pod-selector'", "'selector'"],
    ['what: string, fix: string,', 'what: string,'],
    ['peakReplicas: number', 'peakReplicas: string'],
    ['function toV2', 'function convert'],
  ]);
  for (const path of [
    /"HttpRequest\.toPod"/,
    /"CollectContext\.pods\.item\.readySince"/,
    /"Limit"/,
    /"MetricError\.2"/,
    /"Score\.peakReplicas"/,
    /'toV2'/,
  ]) {
    t.match(losses, path, 'and names each loss');
  }
});
