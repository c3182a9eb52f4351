// Fallbacks, holds, zero replicas, formulas and windows, with the real HPA controller.
import t from 'tap';
import { startAdapter } from '../support/adapter.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { eventually } from '../support/eventually.ts';
import { annotationsFor, startJsonSource } from '../support/json-source.ts';
import { startKubelet } from '../support/kubelet.ts';
import { scalingCase } from '../support/scaling.ts';
import { deployment, externalMetric, hpa, metricDefinition } from '../support/workloads.ts';

const [plane, source] = await Promise.all([startControlPlane(), startJsonSource(t)]);
t.teardown(plane.stop);
const staysUnready = new Set<string>();
const kubelet = startKubelet(plane, { onStart: ({ metadata }) => ({ ready: !staysUnready.has(metadata.namespace) }) });
const adapter = await startAdapter(plane, {
  args: ['--allow-egress=127.0.0.0/8', '--namespace-selector=!outside', '--max-definitions-per-namespace=8'],
});
t.jobs = 6;

const average = [externalMetric('load', { averageValue: 10 })];
const absolute = [externalMetric('load', { value: 10 })];
const DOWN = { status: 500 };
const fallback = (path: string, replicas: number) =>
  source.annotations('load', path, { 'max-age': '3s', 'fallback-replicas': `${replicas}` });

t.test('a source that is down holds by default', async (t) => {
  const shop = await scalingCase(plane, 'holds');
  source.set('holds', DOWN);
  await shop.autoscale('web', 4, {
    metrics: average,
    annotations: source.annotations('load', 'holds', { 'max-age': '1s' }),
  });
  t.ok(await shop.describes('web', /500/));
  t.ok(await shop.stays('web', 4));
});

t.test('fallback-replicas lifts an AverageValue target, shows, and ends with the outage', async (t) => {
  const shop = await scalingCase(plane, 'average');
  source.set('average', 20);
  await plane.apply(
    metricDefinition('average', 'load', { ...source.block('average'), maxAge: '3s', fallbackReplicas: 6 }),
  );
  await shop.autoscale('web', 1, { metrics: average });
  await shop.reaches('web', 2);
  source.set('average', DOWN);
  t.ok(await shop.reaches('web', 6));
  t.ok(await shop.hasEvent('web', /fallback/i));
  const definition = '/apis/tidegauge.dev/v1alpha1/namespaces/average/metricdefinitions/load';
  t.ok(await eventually('the status', async () => (await plane.get(definition)).status.fallback));
  t.ok(await adapter.metric('tidegauge_fallback_reads_total'));
  t.ok(await adapter.metric('tidegauge_autoscaler_metrics', { state: 'fallback' }));
  source.set('average', 30);
  t.ok(await shop.reaches('web', 3));
});

t.test('fallback-replicas never overshoots a Value target while new pods are unready', async (t) => {
  const shop = await scalingCase(plane, 'value');
  source.set('value', DOWN);
  await plane.apply(deployment('value', 'web', 3));
  await kubelet.pods('value', 'web', 3);
  staysUnready.add('value');
  await shop.autoscale('web', 4, { metrics: absolute, annotations: fallback('value', 7) });
  t.ok(await shop.reaches('web', 7));
  t.ok(await shop.stays('web', 7));
  for (const pod of await kubelet.pods('value', 'web', 7)) await kubelet.setState(pod, { ready: true });
  t.ok(await shop.stays('web', 7));
});

t.test('fallback-replicas never scales down, and another metric may ask for more', async (t) => {
  const shop = await scalingCase(plane, 'larger');
  source.set('larger', DOWN);
  source.set('cpu', 120);
  await shop.autoscale('big', 9, {
    metrics: [externalMetric('load', { averageValue: 10 }, { app: 'big' })],
    annotations: fallback('larger', 4),
  });
  await shop.autoscale('web', 2, {
    metrics: [...average, externalMetric('cpu', { averageValue: 10 })],
    annotations: { ...fallback('larger', 4), ...source.annotations('cpu', 'cpu') },
  });
  t.ok(await shop.reaches('web', 12));
  t.strictSame(await Promise.all([shop.stays('web', 12, 6000), shop.stays('big', 9, 6000)]), [true, true]);
});

t.test('a hold on the autoscaler or its namespace freezes scaling, with its reason', async (t) => {
  const shop = await scalingCase(plane, 'brake');
  source.set('brake', 20);
  await shop.autoscale('web', 1, { metrics: average, annotations: source.annotations('load', 'brake') });
  await shop.reaches('web', 2);
  for (const [path, replicas] of [
    [shop.hpaPath('web'), 2],
    ['/api/v1/namespaces/brake', 3],
  ] as const) {
    await plane.patch(path, { metadata: { annotations: { 'tidegauge.dev/hold': `incident ${replicas}` } } });
    t.ok(await shop.describes('web', new RegExp(`on hold: incident ${replicas}`)));
    source.set('brake', 10 * (replicas + 1));
    t.ok(await shop.stays('web', replicas));
    await plane.patch(path, { metadata: { annotations: { 'tidegauge.dev/hold': null } } });
    t.ok(await shop.reaches('web', replicas + 1));
  }
});

t.test('N to zero to N, where a trickle wakes nothing and a dead source holds', async (t) => {
  const shop = await scalingCase(plane, 'zero');
  source.set('zero', 30);
  await shop.autoscale('web', 1, {
    metrics: average,
    minReplicas: 0,
    annotations: source.annotations('load', 'zero', { activation: '5', 'max-age': '3s' }),
  });
  t.ok(await shop.reaches('web', 3));
  source.set('zero', 4);
  t.ok(await shop.reaches('web', 0));
  source.set('zero', DOWN);
  t.ok(await shop.describes('web', /older than max-age/));
  t.ok(await shop.stays('web', 0));
  source.set('zero', 30);
  t.ok(await shop.reaches('web', 3));
});

t.test('per-replica goes to zero and back', async (t) => {
  const shop = await scalingCase(plane, 'zero-divided');
  source.set('divided', 0);
  await shop.autoscale('web', 2, {
    metrics: absolute,
    minReplicas: 0,
    annotations: source.annotations('load', 'divided', { 'per-replica': 'true' }),
  });
  t.ok(await shop.reaches('web', 0));
  await kubelet.pods('zero-divided', 'web', 0);
  source.set('divided', 30);
  t.ok(await shop.reaches('web', 3));
  t.ok(await shop.stays('web', 3));
});

t.test('fallback-replicas wakes a workload whose source dies at zero', async (t) => {
  const shop = await scalingCase(plane, 'zero-fallback');
  source.set('asleep', 0);
  for (const [name, target] of Object.entries({ average: { averageValue: 10 }, value: { value: 10 } })) {
    await shop.autoscale(name, 1, {
      metrics: [externalMetric('load', target, { name })],
      minReplicas: 0,
      annotations: fallback('asleep', 3),
    });
  }
  for (const name of ['average', 'value']) await shop.reaches(name, 0);
  source.set('asleep', DOWN);
  for (const name of ['average', 'value']) t.ok(await shop.reaches(name, 3), name);
  t.ok(await shop.stays('value', 3));
});

t.test('a schedule wakes a workload from zero, and lets it go again', async (t) => {
  const shop = await scalingCase(plane, 'zero-schedule');
  const schedule = (window: object) =>
    plane.apply(
      metricDefinition('zero-schedule', 'load', { schedule: { timeZone: 'UTC', dates: [{ ...window, value: 30 }] } }),
    );
  await schedule({
    start: new Date(Date.now() + 86_400_000).toISOString(),
    end: new Date(Date.now() + 90_000_000).toISOString(),
  });
  await shop.autoscale('web', 2, { metrics: average, minReplicas: 0 });
  t.ok(await shop.reaches('web', 0));
  await schedule({
    start: new Date(Date.now() + 2000).toISOString(),
    end: new Date(Date.now() + 17_000).toISOString(),
  });
  t.ok(await shop.reaches('web', 3));
  t.ok(await shop.reaches('web', 0));
});

t.test('a formula keeps its inputs active, falls back on a default, and fails without one', async (t) => {
  const shop = await scalingCase(plane, 'formula');
  source.set('backlog', 90);
  source.set('extra', 10);
  for (const name of ['backlog', 'extra'])
    await plane.apply(metricDefinition('formula', name, { ...source.block(name), maxAge: '3s' }));
  const formula = {
    inputs: { backlog: 'backlog', extra: 'extra' },
    expression: 'backlog * (1 / 2) + default(extra, 25)',
  };
  await plane.apply(metricDefinition('formula', 'load', { formula }));
  await shop.autoscale('web', 1, { metrics: average });
  t.ok(await shop.reaches('web', 6));
  const input = '/apis/tidegauge.dev/v1alpha1/namespaces/formula/metricdefinitions/backlog';
  t.ok(
    await eventually('an active input', async () =>
      (await plane.get(input)).status.conditions.some((c: any) => c.type === 'Active' && c.status === 'True'),
    ),
  );
  source.set('extra', DOWN);
  t.ok(await shop.reaches('web', 7));
  source.set('backlog', DOWN);
  t.ok(await shop.describes('web', /input (backlog has failed|of the formula is older)/));
  await plane.apply(metricDefinition('formula', 'backlog', { formula: { inputs: { x: 'load' }, expression: 'x' } }));
  t.ok(await shop.describes('web', /cycle: load -> backlog -> load/));
});

t.test('a window that is not covered yet scales up, but not down', async (t) => {
  const shop = await scalingCase(plane, 'window');
  source.set('window', 20);
  const annotations = (smoothing: string) => source.annotations('load', 'window', { smoothing });
  await shop.autoscale('web', 5, { metrics: average, annotations: annotations('max 1h') });
  t.ok(await shop.describes('web', /window is not covered yet/));
  t.ok(await shop.stays('web', 5));
  source.set('window', 70);
  t.ok(await shop.reaches('web', 7));
  source.set('window', 20);
  await plane.apply(hpa('window', 'web', { metrics: average, annotations: annotations('avg 3s') }));
  t.ok(await shop.reaches('web', 2));
});

t.test('a namespace has a limit of definitions, which is freed by deleting some', async (t) => {
  const shop = await scalingCase(plane, 'limit');
  source.set('limit', 1);
  for (let index = 0; index < 9; index++) {
    await plane.apply(
      hpa('limit', `web-${index}`, {
        metrics: [externalMetric('load', { averageValue: 1 }, { n: `${index}` })],
        annotations: source.annotations('load', 'limit'),
      }),
    );
  }
  t.ok(await shop.fails('load?labelSelector=n%3D8', /limit of 8 metric definitions.*--max-definitions-per-namespace/));
  t.ok(await shop.serves('load?labelSelector=n%3D7', '1'));
  await plane.remove(shop.hpaPath('web-0'));
  t.ok(await shop.serves('load?labelSelector=n%3D8', '1'));
});

t.test('--namespace-selector and --watch-namespaces confine the adapter', async (t) => {
  const [inside, outside] = [await scalingCase(plane, 'inside'), await scalingCase(plane, 'outside')];
  await plane.patch('/api/v1/namespaces/outside', { metadata: { labels: { outside: 'yes' } } });
  const annotations = annotationsFor('external.load.json-path', {
    endpoint: `${source.url}/\${namespace}`,
    'json-key': '$.value',
  });
  for (const namespace of ['inside', 'outside']) {
    source.set(namespace, 1);
    await plane.apply(hpa(namespace, 'web', { metrics: average, annotations }));
  }
  t.ok(await inside.serves('load', '1'));
  t.equal((await outside.fails('load', /does not serve that namespace/)).status, 404);
  t.equal(source.count('outside'), 0);
  await plane.patch('/api/v1/namespaces/outside', { metadata: { labels: { outside: null } } });
  t.ok(await outside.serves('load', '1'));

  const confined = await startAdapter(plane, {
    register: false,
    args: ['--allow-egress=127.0.0.0/8', '--watch-namespaces=inside', '--lease-name=other', '--write-events=false'],
  });
  const status = async (namespace: string) =>
    (await confined.read(`/apis/external.metrics.k8s.io/v1beta1/namespaces/${namespace}/load`)).status;
  await eventually('the confined adapter', async () => (await status('inside')) === 200);
  t.equal(await status('outside'), 404);
  t.equal(await confined.stop(), 0);
});
