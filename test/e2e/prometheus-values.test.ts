import t from 'tap';
import { CUSTOM, startAdapter } from '../support/adapter.ts';
import { clusterMetricBackend } from '../support/backends.ts';
import { rulesFile } from '../support/chart-rules.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { eventually } from '../support/eventually.ts';
import { startKubelet } from '../support/kubelet.ts';
import { startPrometheus } from '../support/prometheus.ts';
import { scalingCase } from '../support/scaling.ts';
import { externalMetric, podsMetric } from '../support/workloads.ts';

const resources = { template: '<<.Resource>>' };
const FILE = {
  rules: [
    {
      seriesQuery: 'busy',
      resources,
      metricsQuery: 'max by (namespace)(busy{<<.LabelMatchers>>}) * on (namespace) group_right pod_info',
    },
    { seriesQuery: 'latency', resources, metricsQuery: 'sum by (<<.GroupBy>>) (<<.Series>>{<<.LabelMatchers>>})' },
  ],
};

const [plane, prometheus] = await Promise.all([startControlPlane(), startPrometheus({ scrapeInterval: '1s' })]);
t.teardown(() => Promise.all([plane.stop(), prometheus.stop()]));
const kubelet = startKubelet(plane);
await startAdapter(plane, {
  args: [
    `--prometheus-server=${prometheus.url}`,
    '--metrics-relist-interval=2s',
    '--metrics-max-age=10m',
    '--rules-on-nan=zero',
    '--autogen-collector=prometheus',
    `--rules=${plane.directory.write('rules.yaml', rulesFile(FILE))}`,
  ],
});
t.jobs = 4;

t.test("a busier neighbour does not reach a workload through its rule's aggregation", async (t) => {
  const shop = await scalingCase(plane, 'shop');
  const setPod = (pod: string, busy: number) => {
    prometheus.set('busy', { namespace: 'shop', pod }, busy);
    prometheus.set('pod_info', { namespace: 'shop', pod }, 1);
  };
  setPod('neighbour', 90);
  await shop.autoscale('web', 2, { metrics: [podsMetric('busy', 10)] });
  const names = (await kubelet.pods('shop', 'web', 2)).map(({ metadata }) => metadata.name);
  for (const pod of names) setPod(pod, 10);
  const seen = await eventually('the controller to have a value', async () => {
    const { status } = await plane.get(shop.hpaPath('web'));
    return status.currentMetrics?.[0]?.pods?.current.averageValue;
  });
  t.equal(seen, '10');
  t.equal(await shop.stays('web', 2), true);

  setPod(names[0]!, 20);
  t.equal(await shop.reaches('web', 4), true, 'its own busiest pod does count');
});

t.test('an idle quantile holds the replicas and names on-nan, which lets them go', async (t) => {
  const idle = await scalingCase(plane, 'idle');
  for (const le of ['1', '+Inf']) prometheus.set('wait_bucket', { le }, 5);
  const key = 'metric-config.external.wait.prometheus';
  const annotations = {
    [`${key}/query`]: 'histogram_quantile(0.9, rate(wait_bucket[1m]))',
    [`${key}/on-empty`]: 'zero',
  };
  await eventually('a rate', async () => (await prometheus.query('rate(wait_bucket[1m])')).length === 2);
  await idle.autoscale('web', 3, { annotations, metrics: [externalMetric('wait', { value: 1 })] });
  t.equal(await idle.describes('web', /NaN.*set on-nan to zero/), true);
  t.equal(await plane.replicas('idle', 'web'), 3);
  await plane.patch(idle.hpaPath('web'), { metadata: { annotations: { [`${key}/on-nan`]: 'zero' } } });
  t.equal(await idle.reaches('web', 1), true);
});

t.test("--rules-on-nan covers a rule's collected values and its reads on demand", async (t) => {
  const calm = await scalingCase(plane, 'calm');
  await calm.autoscale('web', 3, { metrics: [podsMetric('latency', 1)] });
  for (const { metadata } of await kubelet.pods('calm', 'web', 3))
    prometheus.set('latency', { namespace: 'calm', pod: metadata.name }, 'NaN');
  t.equal(await calm.reaches('web', 1), true);
  t.equal((await calm.serves(`${CUSTOM}/namespaces/calm/metrics/latency`, '0')).items.length, 1);
});

t.test("autogeneration follows the utf8Names of the namespace's default backend", async (t) => {
  const otel = await scalingCase(plane, 'otel');
  const selector = { matchExpressions: [{ key: 'queue.name', operator: 'NotIn', values: ['dlq'] }] };
  await otel.autoscale('web', 2, { metrics: [externalMetric('backlog', { averageValue: 5 }, selector)] });
  t.equal(await otel.describes('web', /excludes nothing.*utf8Names/), true);
  const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': 'otel' } };
  await plane.apply(
    clusterMetricBackend('otel', { url: prometheus.url, default: true, utf8Names: true, namespaceSelector }),
  );
  const generated = await eventually('the generated definition', async () => {
    const { items } = await plane.get('/apis/tidegauge.dev/v1alpha1/namespaces/otel/metricdefinitions');
    return items.length > 0 && items;
  });
  t.strictSame(
    generated.map(({ spec }: any) => spec.prometheus.query),
    ['sum(backlog{namespace="otel","queue.name"!~"dlq"})'],
  );
});
