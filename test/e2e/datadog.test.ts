import { join } from 'node:path';
import t from 'tap';
import { EXTERNAL, ROOT, startAdapter } from '../support/adapter.ts';
import { conditionOf, type Manifest, readManifests } from '../support/admin.ts';
import { hasFields } from '../support/assertions.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { consistently, eventually } from '../support/eventually.ts';
import { runProcess } from '../support/processes.ts';
import { scalingCase } from '../support/scaling.ts';
import { startDatadog } from '../support/stand-ins/datadog.ts';
import { deployment, externalMetric, hpa } from '../support/workloads.ts';

t.setTimeout(400_000);

// The first endpoint is down throughout, so every value here has come through failover, with the second's keys.
const down = await startDatadog(t);
down.fail({ status: 503 });
const datadog = await startDatadog(t, { apiKey: 'second-api', appKey: 'second-app' });
const plane = await startControlPlane();
t.teardown(plane.stop);
const adapter = await startAdapter(plane, {
  args: [
    `--datadog-url=${down.url}`,
    `--datadog-url=${datadog.url}`,
    '--datadog-template-env=STAGE',
    '--autogen-collector=datadog',
    '--allow-egress=127.0.0.1/32',
  ],
  env: {
    DD_API_KEY: 'api-key',
    DD_APP_KEY: 'app-key',
    DD_API_KEY_2: 'second-api',
    DD_APP_KEY_2: 'second-app',
    STAGE: 'CANARY',
    UNLISTED: 'CANARY',
  },
});

function datadogMetric(namespace: string, name: string, spec: object, annotations = {}): Manifest {
  return {
    apiVersion: 'datadoghq.com/v1alpha1',
    kind: 'DatadogMetric',
    metadata: { namespace, name, annotations },
    spec,
  };
}

const reader = (namespace: string, name: string, metric: string, selector?: Record<string, string>) =>
  hpa(namespace, name, { metrics: [externalMetric(metric, { averageValue: 10 }, selector)] });
const wasAsked = (text: string) => datadog.calls.some(({ queries }) => queries.join().includes(text));
const patience = { intervalMs: 1000 };

/** Resolves with the object once each of the conditions has the given status. */
function reports(object: Manifest, wanted: Record<string, string>) {
  const check = async () => {
    const current = await plane.get(object);
    if (Object.entries(wanted).every(([type, status]) => conditionOf(current, type)?.status === status)) return current;
    throw new Error(JSON.stringify(current.status));
  };
  return eventually(`${object.metadata.name} to report ${JSON.stringify(wanted)}`, check, patience);
}

t.jobs = 20;

t.test('examples/datadog-metric.yaml, both forms of reference, and the status', async (t) => {
  const { namespace, reaches } = await scalingCase(plane, 'shop');
  datadog.set('sum:nginx.net.request_per_s{service:checkout}.rollup(60)', [100, 400, 7]);
  const [metric, autoscaler] = readManifests(join(ROOT, 'examples/datadog-metric.yaml')).map((object) => ({
    ...object,
    metadata: { ...object.metadata, namespace },
  })) as [Manifest, Manifest];
  const long = hpa(namespace, 'cart', {
    metrics: [externalMetric('DatadogMetric@shop:checkout-requests', { averageValue: 200 }, { ignored: 'yes' })],
  });
  await plane.apply(deployment(namespace, 'checkout'), deployment(namespace, 'cart'), autoscaler, long, metric);
  t.ok(await reaches('checkout', 4));
  t.ok(await reaches('cart', 2));

  const active = await reports(metric, { Active: 'True', Valid: 'True', Updated: 'True', Error: 'False' });
  hasFields(t, active.status, { currentValue: '400', autoscalerReferences: 'hpa:shop/cart, hpa:shop/checkout' });
  const pointAgeMs = Date.now() - Date.parse(conditionOf(active, 'Updated').lastUpdateTime);
  t.ok(pointAgeMs >= 30_000, "the update time is the point's");
  const { items } = await plane.get(`${EXTERNAL}/namespaces/shop/datadogmetric@checkout-requests`);
  hasFields(t, items, [{ value: '400' }]);
  t.equal(items.length, 1);

  await Promise.all([plane.remove(autoscaler), plane.remove(long)]);
  const idle = await reports(metric, { Active: 'False', Valid: 'False' });
  t.strictSame([idle.status.currentValue, idle.status.autoscalerReferences], ['400', undefined]);
});

t.test("examples/datadog.yaml: a namespace's own account", async (t) => {
  const { namespace, reaches } = await scalingCase(plane, 'own');
  const account = await startDatadog(t, { apiKey: 'your-api-key', appKey: 'your-app-key' });
  account.set('max:orders.waiting{kube_deployment:packer}.rollup(30)', [50, 0]);
  account.set('avg:own{*}', [2]);
  const objects = readManifests(join(ROOT, 'examples/datadog.yaml')).map((object) => ({
    ...object,
    metadata: { ...object.metadata, namespace },
    ...(object.kind === 'MetricBackend' && { spec: { ...(object.spec as object), url: account.url } }),
  }));
  const annotations = {
    'tidegauge.dev/metric-backend': 'datadog',
    'external-metrics.datadoghq.com/always-active': 'T',
  };
  const metric = datadogMetric(namespace, 'own', { query: 'avg:own{*}' }, annotations);
  await plane.apply(deployment(namespace, 'packer'), ...objects, metric);
  t.ok(await reaches('packer', 5));
  hasFields(
    t,
    await reports(metric, { Active: 'True', Valid: 'True' }),
    { status: { currentValue: '2' } },
    'always active',
  );
  t.notOk(wasAsked('orders.waiting'));
});

t.test("a bare metric is autogenerated, and the agent's leftovers are left alone", async (t) => {
  const { namespace, reaches } = await scalingCase(plane, 'bare');
  const name = 'dcaautogen-fc08cba64e5659eb670d5903b5f40da22d465f';
  const leftover = datadogMetric(namespace, name, { query: 'avg:leftover{*}', externalMetricName: 'queue.depth' });
  await plane.apply(leftover);
  const status = { currentValue: '999', conditions: [{ type: 'Active', status: 'True' }] };
  const before = await plane.patch(leftover, { status }, 'status');
  datadog.set('avg:queue.depth{app:worker,env2:eu,env:prod}.rollup(30)', [30, 0]);
  const labels = { env: 'prod', env2: 'eu', app: 'worker' };
  await plane.apply(deployment(namespace, 'worker'), reader(namespace, 'worker', 'queue.depth', labels));
  t.ok(await reaches('worker', 3));
  const path = `/apis/tidegauge.dev/v1alpha1/namespaces/bare/metricdefinitions/${name}`;
  hasFields(t, await eventually('the generated object', () => plane.find(path)), {
    spec: { datadog: { query: /^avg:queue/ } },
  });
  t.equal((await plane.get(leftover)).metadata.resourceVersion, before.metadata.resourceVersion);
  t.notOk(wasAsked('leftover'));
});

t.test("another namespace's object and a malformed reference are errors, and Datadog is not asked", async (t) => {
  const { namespace, describes } = await scalingCase(plane, 'curious');
  const other = await plane.namespace('bank');
  const foreign = reader(namespace, 'foreign', 'datadogmetric@bank:balance');
  const malformed = reader(namespace, 'malformed', 'datadogmetric@a:b:balance');
  await plane.apply(datadogMetric(other, 'balance', { query: 'avg:balance{*}' }));
  await plane.apply(deployment(namespace, 'foreign'), deployment(namespace, 'malformed'), foreign, malformed);
  t.ok(await describes('foreign', /names another namespace/));
  t.ok(await describes('malformed', /malformed reference/));
  const args = ['check', '-A', `--kubeconfig=${plane.kubeconfig}`, `--datadog-url=${datadog.url}`];
  const env = { DD_API_KEY: 'second-api', DD_APP_KEY: 'second-app' };
  const { code, stdout } = await runProcess(process.execPath, [join(ROOT, 'src/cli/main.ts'), ...args], { env });
  t.equal(code, 1);
  t.match(stdout, /"datadogmetric@bank:balance" names another namespace/, 'check -A lists it');
  await t.resolves(consistently('no query', () => !wasAsked('balance')));
});

t.test('bad queries spoil no neighbour, and show no template value', async (t) => {
  const namespace = await plane.namespace('mixed');
  const always = (name: string, query: string) =>
    datadogMetric(namespace, name, { query }, { 'external-metrics.datadoghq.com/always-active': 'true' });
  const good = Array.from({ length: 9 }, (_, index) => {
    datadog.set(`avg:good{n:${index},env:CANARY}`, [index + 0.005]);
    return always(`good-${index}`, `avg:good{n:${index},env:%%env_STAGE%%}`);
  });
  datadog.set('nonsense:bad{env:CANARY}', 'reject');
  const bad: [Manifest, RegExp][] = [
    [always('unclosed', 'avg:bad{env:%%env_STAGE%%'), /unclosed "\{"/],
    [always('rejected', 'nonsense:bad{env:%%env_STAGE%%}'), /Datadog rejected the query/],
    [always('unlisted', 'avg:bad{env:%%env_UNLISTED%%}'), /%%env_UNLISTED%% is not available/],
    [always('empty', 'avg:nothing{env:%%env_STAGE%%}'), /no points/],
  ];
  await Promise.all([...good, ...bad.map(([object]) => object)].map((object) => plane.apply(object)));
  for (const [index, object] of good.entries()) {
    t.equal((await reports(object, { Valid: 'True' })).status.currentValue, `${index}.005`);
  }
  for (const [object, message] of bad) {
    hasFields(t, conditionOf(await reports(object, { Valid: 'False', Error: 'True' }), 'Error'), { message });
  }
  const shown = [await plane.get('/apis/datadoghq.com/v1alpha1/datadogmetrics'), await plane.events(namespace)];
  t.notMatch(JSON.stringify(shown) + adapter.log(), /CANARY|second-a/);
  t.ok(
    datadog.calls.some(({ queries }) => queries.length > 1),
    'queries shared a request',
  );
});

t.test('a point that is too old is an error until maxAge allows it', async (t) => {
  const { namespace, reaches, describes } = await scalingCase(plane, 'late');
  datadog.set('avg:late{*}', [20, ...Array<null>(8).fill(null)]);
  const autoscaler = reader(namespace, 'web', 'datadogmetric@late');
  await plane.apply(
    deployment(namespace, 'web'),
    datadogMetric(namespace, 'late', { query: 'avg:late{*}' }),
    autoscaler,
  );
  t.ok(await describes('web', /max-age/));
  await plane.apply(datadogMetric(namespace, 'late', { query: 'avg:late{*}', maxAge: '10m' }));
  t.ok(await reaches('web', 2));
  t.ok(datadog.calls.some(({ queries, from, to }) => queries.includes('avg:late{*}') && to - from === 600));
});

t.test('the status of a metric that is left to the Cluster Agent is not written', async (t) => {
  const { namespace, describes } = await scalingCase(plane, 'theirs');
  await plane.namespace(namespace, { annotations: { 'tidegauge.dev/mode': 'delegate' } });
  const metric = datadogMetric(namespace, 'load', { query: 'avg:theirs{*}' });
  const autoscaler = reader(namespace, 'web', 'datadogmetric@load');
  await plane.apply(deployment(namespace, 'web'), autoscaler);
  await describes('web', /unable to get external metric/);
  await plane.apply(metric);
  const status = { currentValue: '5', conditions: [{ type: 'Active', status: 'True' }] };
  const { metadata } = await plane.patch(metric, { status }, 'status');
  const untouched = async () => (await plane.get(metric)).metadata.resourceVersion === metadata.resourceVersion;
  await t.resolves(consistently('its status', untouched, 12_000));
});
