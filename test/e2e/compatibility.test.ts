// Holds the built package to what release 0.1.0 gave its users, through the command line, HTTP and its exports alone.
import { join } from 'node:path';
import t, { type Test } from 'tap';
import { EXTERNAL, startAdapter } from '../support/adapter.ts';
import { ANY_NUMBER, hasFields } from '../support/assertions.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { eventually } from '../support/eventually.ts';
import { startJsonSource } from '../support/json-source.ts';
import { runProcess } from '../support/processes.ts';
import { parseSample, userProject } from '../support/release.ts';
import { scalingCase } from '../support/scaling.ts';
import { listen } from '../support/services.ts';
import { deployment, externalMetric, hpa, metricDefinition } from '../support/workloads.ts';
import { pluginCases } from './compatibility/plugin.ts';
import { jsonShape, metricsShape, missing, unexpected } from './compatibility/shapes.ts';

t.setTimeout(400_000);
const [plane, project] = await Promise.all([startControlPlane(), userProject()]);
t.teardown(() => plane.stop().finally(project.remove));
const source = await startJsonSource(t);
source.set('orders', 30);
source.set('broken', { status: 500 });
// The plugin asks for the default Prometheus, and nothing queries it.
const prometheus = await listen(t, (_request, response) => response.writeHead(500).end());

const ALLOW_SOURCES = '--allow-egress=127.0.0.1/32';
const adapter = await startAdapter(plane, {
  entry: project.command,
  args: [
    ALLOW_SOURCES,
    '--per-autoscaler-metrics',
    `--prometheus-server=${prometheus.url}`,
    `--plugin=${join(project.path, 'plugin.ts')}`,
  ],
});

const orders = externalMetric('orders', { averageValue: 10 }, { tier: 'gold' });
const worker = { metrics: [orders], annotations: source.annotations('orders', 'orders', { multiplier: '2' }) };
const failing = {
  metrics: [externalMetric('broken', { value: 1 })],
  annotations: source.annotations('broken', 'broken'),
};
const cpu = { type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: 50 } } };
const shop = await scalingCase(plane, 'shop');
await shop.autoscale('worker', 1, worker);
await shop.autoscale('failing', 1, failing);
await shop.autoscale('cpu', 1, { metrics: [cpu] });
await shop.reaches('worker', 6);
await shop.describes('failing', /\b500\b/);

async function json(args: string[], { input = '', kubeconfig = plane.kubeconfig } = {}) {
  const options = { input, env: { KUBECONFIG: kubeconfig } };
  const { stdout, stderr } = await runProcess(process.execPath, [project.command, ...args, '-o', 'json'], options);
  if (!stdout) throw new Error(stderr);
  return JSON.parse(stdout);
}

const FIELDS = parseSample('json-fields.yaml');

/** Some fields appear only once the controller or a collection has caught up. */
async function keepsFields(t: Test, output: string, read: () => Promise<object>[]): Promise<void> {
  const shape = await eventually(`every field of ${output}`, async () => {
    const found = jsonShape(await Promise.all(read()));
    const gone = missing(found, FIELDS[output]);
    if (gone.length > 0) throw new Error(`missing ${gone.join(', ')}`);
    return found;
  });
  t.strictSame(unexpected(shape, FIELDS[output]), [], `the fields of ${output} keep their types`);
}

await pluginCases(t, plane, adapter);

t.test('the JSON of check', async (t) => {
  const annotations = {
    'alpha/target.custom-metrics.podautoscaler.kubernetes.io': '{"items":[{"name":"qps","value":"10"}]}',
  };
  const outdated = hpa('shop', 'old', { apiVersion: 'autoscaling/v1', annotations, metrics: [] });
  outdated.spec = { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'old' }, maxReplicas: 2 };
  const mistakes = JSON.stringify([outdated, metricDefinition('shop', 'typo', { prometheus: { qurey: 'up' } })]);
  await keepsFields(t, 'check', () => [json(['check', '-'], { input: mistakes })]);
  const input = JSON.stringify([
    deployment('shop', 'worker'),
    hpa('shop', 'worker', worker),
    hpa('shop', 'failing', failing),
  ]);
  await keepsFields(t, 'check --collect', () => [json(['check', '-', '--collect', ALLOW_SOURCES], { input })]);
  await keepsFields(t, 'check -n', () => [json(['check', '-n', 'shop', ALLOW_SOURCES])]);
});

t.test('the JSON of explain', async (t) => {
  const kubeconfig = await plane.serviceAccountKubeconfig('shop', 'viewer');
  await plane.apply({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'RoleBinding',
    metadata: { namespace: 'shop', name: 'viewer' },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'view' },
    subjects: [{ kind: 'ServiceAccount', namespace: 'shop', name: 'viewer' }],
  });
  await keepsFields(t, 'explain', () => [
    json(['explain', 'worker', '-n', 'shop']),
    json(['explain', 'failing', '-n', 'shop']),
    json(['explain', 'cpu', '-n', 'shop'], { kubeconfig }),
    json(['explain', 'web', '-n', 'plugin']),
  ]);
  const { items } = await json(['explain', '-n', 'shop']);
  t.strictSame(items.map(({ name }: any) => name).sort(), ['cpu', 'failing', 'worker']);
  const listed = items.find(({ name }: any) => name === 'worker');
  t.strictSame(
    Object.keys(listed),
    Object.keys(await json(['explain', 'worker', '-n', 'shop'])),
    'a list holds reports',
  );
});

t.test('the JSON of replay and doctor', async (t) => {
  const manifest = project.write('worker.json', JSON.stringify(hpa('shop', 'worker', { metrics: [orders] })));
  const args = ['replay', '-f', manifest, '--csv', '-', '--set', 'maxReplicas=2'];
  await keepsFields(t, 'replay', () => [json(args, { input: 'time,orders\n0,10\n60,40\n120,20' })]);
  await keepsFields(t, 'doctor', () => [json(['doctor'])]);
});

t.test('the JSON of ?explain=true and /version', async (t) => {
  const get = async (path: string) => (await adapter.read(path)).body;
  await keepsFields(t, '?explain=true', () => [
    get(`${EXTERNAL}/namespaces/shop/orders?labelSelector=tier%3Dgold&explain=true`),
    get(`${EXTERNAL}/namespaces/shop/broken?explain=true`),
  ]);
  await keepsFields(t, '/version', () => [get('/version')]);
});

t.test('every metric keeps its name, its type and its labels', async (t) => {
  const delegateCa = plane.directory.write('delegate-ca.crt', plane.pki.ca.cert);
  const shadow = await startAdapter(plane, {
    entry: project.command,
    register: false,
    args: [ALLOW_SOURCES, '--shadow', `--delegate=${adapter.url}`, `--delegate-ca-file=${delegateCa}`],
  });
  const released = parseSample('metrics.yaml');
  const complete = eventually('every metric', async () => {
    await shadow.read(`${EXTERNAL}/namespaces/shop/orders?labelSelector=tier%3Dgold`);
    const page = (await adapter.metrics()) + (await shadow.metrics());
    const gone = missing(metricsShape(page), released);
    if (gone.length > 0) throw new Error(`missing ${gone.join(', ')}`);
    return true;
  });
  await t.resolves(complete);
});

t.test("a program that calls every export gets the release's results", async (t) => {
  const options = { cwd: project.path, env: { KUBECONFIG: plane.kubeconfig } };
  const { code, stdout, stderr } = await runProcess(process.execPath, ['program.ts'], options);
  t.equal(code, 0, stderr);
  const error = { isError: true, name: 'MetricError' };
  hasFields(t, JSON.parse(stdout), {
    defaults: {
      tolerance: 0.1,
      downscaleStabilizationMs: 300_000,
      cpuInitializationMs: 300_000,
      initialReadinessDelayMs: 30_000,
      up: 0.1,
      down: 0.1,
    },
    kind: 'Deployment',
    label: 'orders',
    target: { type: 'AverageValue', amount: '10000n' },
    decision: { desiredReplicas: 6, winner: 0, proposals: [{ replicas: 6, ratio: ANY_NUMBER }] },
    doubled: { replicas: 12 },
    pods: { kind: 'pods', milli: '5000n', samples: 1, readyPods: 1, missing: [], unready: [] },
    replicas: [1, 4, 4, 2],
    score: { replicaHours: 2.75, rescales: 2, peakReplicas: 4, metricFailureSeconds: 0 },
    factory: { chosen: ['constant', 'constant', 'constant'], claims: false, names: ['constant'] },
    expanded: 'in SHOP',
    backend: {
      name: 'http://source.test',
      owner: 'tenant',
      urls: ['http://source.test/base'],
      auth: { type: 'basic', username: 'ann', password: 'secret' },
    },
    errors: [
      { ...error, message: 'it broke; mend it', reason: 'BadResponse', what: 'it broke', fix: 'mend it' },
      { ...error, reason: 'RateLimited', retryAfterMs: 500 },
    ],
  });
});

t.test('the plugin is closed at shutdown', async (t) => {
  t.equal(await adapter.stop(), 0);
  t.equal(adapter.logs('probe closed').length, 1);
});
