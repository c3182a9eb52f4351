import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { parseQuantity } from '../../src/kube/quantity.ts';
import { CUSTOM, EXTERNAL, ROOT, startAdapter } from '../support/adapter.ts';
import { readManifests } from '../support/admin.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { consistently, eventually } from '../support/eventually.ts';
import { startKubelet } from '../support/kubelet.ts';
import { listen } from '../support/services.ts';
import { deployment, externalMetric, hpa, objectMetric } from '../support/workloads.ts';

const plane = await startControlPlane();
t.teardown(plane.stop);

/** What the pods of a namespace serve, and where. */
const applications = new Map<string, { port: number; path: string; page(): string }>();
const kubelet = startKubelet(plane, {
  async onStart({ metadata }, host) {
    const application = applications.get(metadata.namespace);
    if (!application) return;
    const { port, path } = application;
    await listen(
      t,
      ({ url }, response) => (url === path ? response.end(application.page()) : response.writeHead(404).end()),
      { host, port },
    );
  },
});
await plane.namespace('tidegauge');
await plane.apply(
  ...readManifests(join(ROOT, 'manifests/components/schedule-adjustment')).filter(({ kind }) => kind !== 'Component'),
);
await startAdapter(plane, {
  args: [
    '--scaling-schedule',
    '--allow-egress=127.0.0.0/8',
    `--plugin=${join(ROOT, 'examples/plugin/nginx-status.mjs')}`,
  ],
});

const example = (file: string) => readFileSync(join(ROOT, 'examples', file), 'utf8');

async function applyExample(input: string, workload: any) {
  await plane.namespace(workload.metadata.namespace);
  await plane.apply(workload);
  const { code, stderr } = await plane.kubectl(['apply', '-n', workload.metadata.namespace, '-f', '-'], { input });
  if (code !== 0) throw new Error(stderr);
}

const reaches = (namespace: string, name: string, wanted: number) =>
  eventually(
    `${wanted} replicas of ${namespace}/${name}`,
    async () => (await plane.replicas(namespace, name)) === wanted,
  );
const valuesAt = async (path: string): Promise<number[]> =>
  (await plane.get(path)).items.map(({ value }: any) => parseQuantity(value));
const eventOf = (namespace: string, name: string, reason: string) =>
  eventually(`a ${reason} Event`, async () =>
    (await plane.events(namespace, name)).find((event: any) => event.reason === reason),
  );

/** Inside its tolerance the controller asks for `status.replicas`, so it undoes an adjustment that the status lags. */
const settlesAt = (namespace: string, wanted: number) =>
  eventually(`the HPA to ask for ${wanted} too`, async () => {
    const { status } = await plane.get(`/apis/autoscaling/v2/namespaces/${namespace}/horizontalpodautoscalers/web`);
    return status.currentReplicas === wanted && status.desiredReplicas === wanted;
  });

t.jobs = 8;

t.test('examples/json-path.yaml', async (t) => {
  let rps = 150;
  applications.set('json', { port: 9090, path: '/stats', page: () => JSON.stringify({ http: { rps } }) });
  await applyExample(example('json-path.yaml'), deployment('json', 'api'));
  await eventually('a scale-up', async () => (await plane.replicas('json', 'api')) >= 3);
  rps = 1;
  await reaches('json', 'api', 1);
  await kubelet.pods('json', 'api', 1);
  t.strictSame(
    await eventually('one item', () =>
      valuesAt(`${CUSTOM}/namespaces/json/pods/*/rps`).then((values) => values.length === 1 && values),
    ),
    [1],
  );
});

t.test('examples/scrape.yaml', async (t) => {
  const line = (handler: string, perSecond: number) =>
    `http_requests_total{handler="${handler}"} ${(performance.now() / 1000) * perSecond}\n`;
  applications.set('scrape', {
    port: 19_464,
    path: '/metrics',
    page: () => line('/', 50) + line('/cart', 20) + line('/healthz', 500),
  });
  const workload: any = deployment('scrape', 'web', 1);
  workload.spec.template.spec.containers[0].ports = [{ name: 'metrics', containerPort: 19_464 }];
  await applyExample(example('scrape.yaml'), workload);
  const near = (values: number[]) => Math.abs(values[0] - 70) < 3 && values;
  t.equal(
    (
      await eventually('a rate of 70', () =>
        valuesAt(`${CUSTOM}/namespaces/scrape/pods/*/requests-per-second`).then(near),
      )
    ).length,
    1,
  );
});

t.test('examples/vllm.yaml, on a stand-in page', async (t) => {
  const load = { waiting: 20, running: 16 };
  const gauge = (state: 'waiting' | 'running') => [
    `# TYPE vllm:num_requests_${state} gauge`,
    ...[0, 1].map(
      (engine) => `vllm:num_requests_${state}{engine="${engine}",model_name="example/model"} ${load[state].toFixed(1)}`,
    ),
  ];
  applications.set('llm', {
    port: 8000,
    path: '/metrics',
    page: () => `${[...gauge('running'), ...gauge('waiting')].join('\n')}\n`,
  });
  await applyExample(example('vllm.yaml'), deployment('llm', 'vllm'));
  await reaches('llm', 'vllm', 8);
  load.waiting = 0;
  await t.resolves(consistently('busy servers stay', async () => (await plane.replicas('llm', 'vllm')) === 8));
  load.running = 1;
  await t.resolves(reaches('llm', 'vllm', 1));
});

t.test('examples/schedule.yaml', async (t) => {
  await applyExample(example('schedule.yaml'), deployment('office', 'office'));
  const value = await eventually('the replicas to follow the schedule', async () => {
    const [now, ...others] = await valuesAt(`${EXTERNAL}/namespaces/office/office-hours`);
    return others.length === 0 && (await plane.replicas('office', 'office')) === Math.ceil(now) && now;
  });
  t.ok(value >= 2 && value <= 18, 'between its baseline and its peak');
});

t.test('examples/scaling-schedule.yaml: status, edits and mistakes', async (t) => {
  await applyExample(example('scaling-schedule.yaml'), deployment('friday', 'checkout'));
  const object = '/apis/zalando.org/v1/namespaces/friday/scalingschedules/friday-night';
  const metric = `${CUSTOM}/namespaces/friday/scalingschedules.zalando.org/friday-night/friday-night`;
  t.equal((await eventually('a value', () => valuesAt(metric))).length, 1);
  const isActive = (wanted: boolean) =>
    eventually(`active: ${wanted}`, async () => (await plane.get(object)).status?.active === wanted);
  const edit = (entry: object) =>
    plane.patch(object, { spec: { schedules: [{ type: 'OneTime', value: 300, ...entry }] } });

  await edit({ date: new Date().toISOString(), durationMinutes: 60 });
  await Promise.all([isActive(true), reaches('friday', 'checkout', 3)]);
  await edit({});
  t.match(JSON.stringify(await eventOf('friday', 'friday-night', 'InvalidSchedule')), /OneTime and has no date/);
  await t.rejects(plane.get(metric), /has no date/);
  t.equal(await plane.replicas('friday', 'checkout'), 3, 'the HPA holds');
  await edit({ date: '2020-01-01T00:00:00Z', durationMinutes: 60 });
  await Promise.all([isActive(false), reaches('friday', 'checkout', 1)]);
});

t.test('a ClusterScalingSchedule gets its increase inside the tolerance, once a hold is lifted', async (t) => {
  const described = { apiVersion: 'zalando.org/v1', kind: 'ClusterScalingSchedule', name: 'sale' };
  const schedules = [{ type: 'OneTime', date: new Date().toISOString(), durationMinutes: 60, value: 420 }];
  const autoscaler = hpa('sale', 'web', {
    metrics: [objectMetric('sale', described, { averageValue: 100 })],
    annotations: { 'tidegauge.dev/hold': 'incident' },
  });
  await plane.namespace('sale');
  await plane.apply(
    { ...described, name: undefined, metadata: { name: 'sale' }, spec: { schedules } } as any,
    deployment('sale', 'web', 4),
    autoscaler,
  );
  await eventually(
    'the status',
    async () => (await plane.get('/apis/zalando.org/v1/clusterscalingschedules/sale')).status.active,
  );
  await consistently('the hold holds', async () => (await plane.replicas('sale', 'web')) === 4, 6000);
  await plane.patch(autoscaler, { metadata: { annotations: { 'tidegauge.dev/hold': null } } });
  t.match(
    JSON.stringify(await eventOf('sale', 'web', 'ScalingAdjusted')),
    /ClusterScalingSchedule sale adjusted replicas 4 -> 5\b/,
  );
  await settlesAt('sale', 5);
  t.equal(await plane.replicas('sale', 'web'), 5);
});

t.test('50 replicas, and a schedule in annotations asks for 53', async (t) => {
  const annotations = {
    'metric-config.external.floor.schedule/time-zone': 'UTC',
    'metric-config.external.floor.schedule/windows': '[{days: Mon-Sun, value: "53"}]',
  };
  await plane.namespace('floor');
  await plane.apply(deployment('floor', 'web', 50));
  await kubelet.pods('floor', 'web', 50);
  await eventually(
    'its status',
    async () => (await plane.get('/apis/apps/v1/namespaces/floor/deployments/web')).status.replicas === 50,
  );
  await plane.apply(
    hpa('floor', 'web', { metrics: [externalMetric('floor', { averageValue: 1 })], annotations, maxReplicas: 60 }),
  );
  t.match(JSON.stringify(await eventOf('floor', 'web', 'ScalingAdjusted')), /\b50 -> 53\b/);
  await settlesAt('floor', 53);
  await t.resolves(consistently('the HPA agrees', async () => (await plane.replicas('floor', 'web')) === 53));
});

t.test('examples/plugin, by MetricDefinition and by annotation', async (t) => {
  const nginx = await listen(t, (_request, response) => response.end('Reading: 0 Writing: 30 Waiting: 20 \n'));
  await applyExample(
    example('plugin/nginx-status.yaml').replace('http://proxy.shop', nginx.url),
    deployment('plugin', 'backend'),
  );
  const annotations = {
    'metric-config.external.idle.nginx-status/url': nginx.url,
    'metric-config.external.idle.nginx-status/state': 'waiting',
  };
  await plane.apply(
    deployment('plugin', 'other'),
    hpa('plugin', 'other', { metrics: [externalMetric('idle', { averageValue: 10 })], annotations }),
  );
  await t.resolves(reaches('plugin', 'backend', 3));
  await t.resolves(reaches('plugin', 'other', 2));
});
