import t from 'tap';
import { CUSTOM, EXTERNAL, startAdapter } from '../support/adapter.ts';
import { conditionOf } from '../support/admin.ts';
import { hasFields } from '../support/assertions.ts';
import { rulesFile } from '../support/chart-rules.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { eventually } from '../support/eventually.ts';
import { exchange } from '../support/https.ts';
import { startJsonSource } from '../support/json-source.ts';
import { startKubelet } from '../support/kubelet.ts';
import { freePort } from '../support/processes.ts';
import { startPrometheus } from '../support/prometheus.ts';
import { startReadLoad } from '../support/read-load.ts';
import { scalingCase } from '../support/scaling.ts';
import { externalMetric, podsMetric } from '../support/workloads.ts';

const API_SERVICES = '/apis/apiregistration.k8s.io/v1/apiservices';
const NAMES = ['v1beta1.external.metrics.k8s.io', 'v1beta1.custom.metrics.k8s.io'];
const OLD_CUSTOM = CUSTOM.replace('beta2', 'beta1');
const base64 = (text: string) => Buffer.from(text).toString('base64');

const [plane, prometheus] = await Promise.all([startControlPlane(), startPrometheus()]);
t.teardown(() => Promise.all([plane.stop(), prometheus.stop()]));
const kubelet = startKubelet(plane);
const source = await startJsonSource(t);
for (const [name, value] of Object.entries({ backlog: 30, moving: 20, huge: 1e15 })) prometheus.set(name, {}, value);
prometheus.set('rps', { namespace: 'none', pod: 'none' }, 1);
await prometheus.scraped();

// The adapter that the cluster had before is a second Tidegauge, which reads rules and sees no autoscalers.
const rules = rulesFile({
  rules: [{ seriesQuery: 'rps', resources: { template: '<<.Resource>>' }, metricsQuery: 'rps{<<.LabelMatchers>>}' }],
  externalRules: [
    { seriesQuery: '{__name__=~"backlog|moving|huge"}', resources: { namespaced: false }, metricsQuery: '<<.Series>>' },
  ],
});
const old = await startAdapter(plane, {
  register: false,
  args: [
    `--rules=${plane.directory.write('rules.yaml', rules)}`,
    `--prometheus-server=${prometheus.url}`,
    '--watch-hpas=false',
  ],
});
const delegateFlags = (port: number) => [
  `--delegate=https://127.0.0.1:${port}`,
  `--delegate-ca-file=${plane.directory.write('delegate-ca.crt', plane.pki.ca.cert)}`,
];
const adapter = await startAdapter(plane, {
  register: false,
  certificate: false,
  args: [...delegateFlags(old.port), '--allow-egress=127.0.0.0/8'],
});

const pointAt = (name: string, port: number, more: object = {}) => ({
  service: { namespace: 'tidegauge', name, port },
  ...more,
});
const asOldInstall = () => pointAt('old', old.port, { caBundle: null, insecureSkipTLSVerify: true });
const keptPace = async (load: { reads: number }) => {
  const until = load.reads + 20;
  await eventually('more reads', () => load.reads > until);
};
const reachesAdapter = async () => {
  const before = (await adapter.metric('tidegauge_reads_total')) ?? 0;
  await eventually('reads to arrive', async () => ((await adapter.metric('tidegauge_reads_total')) ?? 0) > before + 5);
};
const keda = await scalingCase(plane, 'keda');
const backlogLoad = () => startReadLoad(() => keda.read('backlog'));

t.test('the takeover from an install with insecureSkipTLSVerify fails no read', async (t) => {
  for (const name of ['old', 'tidegauge']) {
    const spec = { type: 'ExternalName', externalName: '127.0.0.1' };
    await plane.apply({ apiVersion: 'v1', kind: 'Service', metadata: { namespace: 'tidegauge', name }, spec });
  }
  for (const name of NAMES) {
    const spec = {
      ...asOldInstall(),
      group: name.slice(8),
      version: 'v1beta1',
      groupPriorityMinimum: 100,
      versionPriority: 100,
    };
    await plane.request('POST', API_SERVICES, {
      apiVersion: 'apiregistration.k8s.io/v1',
      kind: 'APIService',
      metadata: { name },
      spec,
    });
  }
  const labels = { 'app.kubernetes.io/managed-by': 'keda-operator' };
  await keda.autoscale('worker', 1, { labels, metrics: [externalMetric('backlog', { averageValue: 10 })] });
  await keda.reaches('worker', 3);

  const load = backlogLoad();
  await keptPace(load);
  for (const name of NAMES) await plane.patch(`${API_SERVICES}/${name}`, { spec: pointAt('tidegauge', adapter.port) });
  const { spec } = await eventually('a caBundle', async () => {
    const apiService = await plane.get(`${API_SERVICES}/${NAMES[0]}`);
    return apiService.spec.caBundle && apiService;
  });
  t.notOk(spec.insecureSkipTLSVerify);
  await reachesAdapter();
  await load.stop();
  t.strictSame([load.failures, [...load.values.keys()]], [[], ['30']]);
  const ca = Buffer.from(spec.caBundle, 'base64').toString();
  await plane.registerApiService({
    group: 'custom.metrics.k8s.io',
    version: 'v1beta2',
    port: adapter.port,
    ca,
    versionPriority: 200,
  });
});

t.test('delegation', async (t) => {
  t.jobs = 5;

  t.test("the delegate's metrics are discovered, and go on scaling with no Events", async (t) => {
    t.match((await plane.get(EXTERNAL)).resources.map(({ name }: any) => name).join(), /backlog/);
    t.match((await plane.get(CUSTOM)).resources.map(({ name }: any) => name).join(), /pods\/rps/);
    await plane.patch(keda.hpaPath('worker'), { spec: { metrics: [externalMetric('backlog', { averageValue: 6 })] } });
    await keda.reaches('worker', 5);
    t.strictSame(
      (await plane.events('keda')).filter(({ reportingController }) => /tidegauge/.test(reportingController)),
      [],
    );
    hasFields(t, (await keda.read('backlog?explain=true')).body.items, [{ origin: /the delegate/ }]);
    hasFields(t, await keda.read('unknown'), { status: 404, text: /not defined.*the delegate .* does not have it/ });
  });

  t.test('the caller is authorized first', async (t) => {
    const answer = await plane.raw('GET', `${EXTERNAL}/namespaces/keda/backlog`, undefined, {
      'impersonate-user': 'nobody',
    });
    t.equal(answer.status, 403);
    const token = await plane.serviceAccountToken('keda', 'nobody');
    const options = { rejectUnauthorized: false, headers: { authorization: `Bearer ${token}` } };
    t.equal((await exchange(`${adapter.url}${EXTERNAL}/namespaces/keda/backlog`, options)).status, 403);
  });

  t.test('a Pods metric', async (t) => {
    const pods = await scalingCase(plane, 'pods');
    await pods.autoscale('web', 2, { maxReplicas: 4, metrics: [podsMetric('rps', 10)] });
    for (const { metadata } of await kubelet.pods('pods', 'web', 2))
      prometheus.set('rps', { namespace: 'pods', pod: metadata.name }, 20);
    t.ok(await pods.reaches('web', 4));
    hasFields(t, await pods.serves(`${OLD_CUSTOM}/namespaces/pods/pods/*/rps`, '20', '20'), {
      items: [{ metricName: 'rps' }, { metricName: 'rps' }],
    });
  });

  t.test("a number that would overflow the controller's ratio holds the replicas", async (t) => {
    const big = await scalingCase(plane, 'big');
    await big.autoscale('web', 4, { metrics: [externalMetric('huge', { averageValue: 1 })] });
    t.ok(await big.describes('web', /too large for the HPA's arithmetic/));
    t.equal(await plane.replicas('big', 'web'), 4);
  });

  t.test('the mode moves a namespace, then one autoscaler, with no restart', async (t) => {
    const team = await scalingCase(plane, 'team');
    const setMode = (path: string, mode: string) =>
      plane.patch(path, { metadata: { annotations: { 'tidegauge.dev/mode': mode } } });
    await setMode('/api/v1/namespaces/team', 'delegate');
    source.set('moving', 60);
    await team.autoscale('web', 1, {
      annotations: source.annotations('moving', 'moving'),
      metrics: [externalMetric('moving', { averageValue: 10 })],
    });
    await team.reaches('web', 2);
    t.equal(source.count('moving'), 0);

    await setMode('/api/v1/namespaces/team', 'shadow');
    await eventually('a difference', () =>
      adapter.metric('tidegauge_shadow_comparisons_total', { namespace: 'team', result: 'differs' }),
    );
    hasFields(
      t,
      adapter.logs('shadow difference').find(({ result }) => result === 'differs'),
      { metric: 'moving', own: { value: 60 }, delegate: { value: 20 } },
    );
    t.equal(await plane.replicas('team', 'web'), 2);

    await setMode(team.hpaPath('web'), 'serve');
    t.ok(await team.reaches('web', 6));
  });
});

t.test('a hung delegate fails only its own metrics, and recovers', async (t) => {
  old.signal('SIGSTOP');
  const team = await scalingCase(plane, 'team');
  source.set('moving', 70);
  t.ok(await team.reaches('web', 7));
  t.ok(await keda.describes('worker', /the delegate .* is not answering within 2s/));
  t.notOk((await keda.read('backlog')).headers['retry-after']);
  t.equal(conditionOf(await plane.get(`${API_SERVICES}/${NAMES[0]}`), 'Available').status, 'True');
  old.signal('SIGCONT');
  t.ok(await keda.serves('backlog', '30'));
  t.equal(await plane.replicas('keda', 'worker'), 5);
});

t.test('a loop is detected', async (t) => {
  const port = await freePort();
  const looping = await startAdapter(plane, {
    register: false,
    port,
    args: [...delegateFlags(port), '--watch-hpas=false'],
  });
  const read = () => looping.read(`${EXTERNAL}/namespaces/keda/backlog`);
  await eventually('the refusal', async () => /delegated in a loop/.test((await read()).text));
  t.equal((await read()).status, 503);
  await looping.stop();
});

t.test("a rival's caBundle is put right, and no read is ever wrong", async (t) => {
  const path = `${API_SERVICES}/${NAMES[0]}`;
  const { caBundle } = (await plane.get(path)).spec;
  const load = backlogLoad();
  for (let round = 0; round < 2; round++) {
    await plane.patch(path, { spec: { caBundle: base64(plane.pki.clientCa.cert) } });
    await eventually('the bundle to be restored', async () => (await plane.get(path)).spec.caBundle === caBundle);
  }
  await eventually('reads to work', () => load.latest === '30');
  await load.stop();
  t.strictSame([...load.values.keys()], ['30']);
  t.comment(`${load.failures.length} of ${load.reads} reads failed`);
  t.ok(await eventually('a warning', () => /keeps rewriting the caBundle/.test(adapter.log())));
});

t.test('the way back fails no read, once the v1beta2 APIService is gone', async (t) => {
  const load = backlogLoad();
  await keptPace(load);
  await plane.remove(`${API_SERVICES}/v1beta2.custom.metrics.k8s.io`);
  for (const name of NAMES) await plane.patch(`${API_SERVICES}/${name}`, { spec: asOldInstall() });
  await keptPace(load);
  hasFields(t, (await plane.get(`${API_SERVICES}/${NAMES[0]}`)).spec, {
    caBundle: undefined,
    insecureSkipTLSVerify: true,
  });
  await adapter.stop();
  await keptPace(load);
  await load.stop();
  t.strictSame([load.failures, [...load.values.keys()]], [[], ['30']]);

  const pods = await scalingCase(plane, 'pods');
  await plane.patch(pods.hpaPath('web'), { spec: { maxReplicas: 6, metrics: [podsMetric('rps', 2)] } });
  const startedAt = performance.now();
  t.ok(await pods.reaches('web', 6), 'the controller finds v1beta1 again');
  t.comment(`after ${Math.round(performance.now() - startedAt)} ms`);
});
