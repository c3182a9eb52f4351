// Windows, formulas and slow sources under the real HPA controller. Each case checks every size that it passes through.
import t from 'tap';
import { startAdapter } from '../support/adapter.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { eventually } from '../support/eventually.ts';
import { annotationsFor, startJsonSource } from '../support/json-source.ts';
import { startKubelet } from '../support/kubelet.ts';
import { scalingCase } from '../support/scaling.ts';
import { listen } from '../support/services.ts';
import { externalMetric, metricDefinition } from '../support/workloads.ts';

const [plane, source] = await Promise.all([startControlPlane(), startJsonSource(t)]);
t.teardown(() => plane.stop());
startKubelet(plane);
await startAdapter(plane, { args: ['--allow-egress=127.0.0.0/8'] });
t.jobs = 5;

const load = externalMetric('load', { averageValue: 10 });

/** The sizes that the controller has set, in order. */
async function rescales(namespace: string): Promise<number[]> {
  const events = (await plane.events(namespace, 'web')).filter(({ reason }: any) => reason === 'SuccessfulRescale');
  // An Event's name ends in the time of its creation, in hexadecimal nanoseconds.
  events.sort((a: any, b: any) => a.metadata.name.localeCompare(b.metadata.name));
  return events.map((event: any) => Number(/^New size: (\d+);/.exec(event.note ?? event.message)?.[1]));
}

/** A counter that grows by 100 a second. */
const counter = () => `hits_total ${performance.now() / 10}\n`;

t.test('a counter that leaves its page holds the size', async (t) => {
  const shop = await scalingCase(plane, 'vanished');
  let present = true;
  const { url } = await listen(t, (_request, response) => response.end(present ? counter() : 'other 1\n'));
  // The bound keeps the jitter of a busy machine from asking for more.
  const keys = { endpoint: url, series: 'hits_total', rate: '10s', max: '100' };
  await shop.autoscale('web', 10, { metrics: [load], annotations: annotationsFor('external.load.scrape', keys) });
  await eventually('the window to be covered', async () => {
    const { body } = await shop.read('load');
    return body.items?.length === 1 && (await plane.get(shop.hpaPath('web'))).status.currentMetrics?.length === 1;
  });
  await shop.stays('web', 10, 11_000);
  present = false;
  t.ok(await shop.describes('web', /the page has no metric hits_total/));
  t.ok(await shop.stays('web', 10, 5000));
  t.strictSame(await rescales('vanished'), []);
});

t.test('a negative number under smoothing holds the size', async (t) => {
  const shop = await scalingCase(plane, 'negative');
  source.set('negative', 100);
  const annotations = source.annotations('load', 'negative', { smoothing: 'avg 10s' });
  await shop.autoscale('web', 10, { metrics: [load], annotations });
  await shop.serves('load', '100');
  await shop.stays('web', 10, 11_000);
  source.set('negative', -1);
  t.ok(await shop.describes('web', /the value is negative/));
  t.ok(await shop.stays('web', 10, 5000));
  t.strictSame(await rescales('negative'), []);
});

t.test("a formula's default does not stand in while a rotated Secret restarts its rate", async (t) => {
  const shop = await scalingCase(plane, 'rotated');
  const { url, requests } = await listen(t, (_request, response) => response.end(counter()));
  const metadata = { namespace: 'rotated', name: 'app' };
  const rotate = (token: string) =>
    plane.apply({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { ...metadata, labels: { 'tidegauge.dev/credentials': 'true' } },
      stringData: { token },
    });
  await rotate('first');
  const spec = { url, auth: { bearerToken: { secretKeyRef: { name: 'app', key: 'token' } } } };
  await plane.apply({ apiVersion: 'tidegauge.dev/v1alpha1', kind: 'MetricBackend', metadata, spec });
  source.set('backlog', 4000);
  const expression = 'backlog / max(default(rate, 1), 0.1)';
  for (const [name, definition] of Object.entries({
    backlog: source.block('backlog'),
    // The multiplier and the bound make the rate exactly 100, whatever the jitter of a busy machine.
    rate: { backend: 'app', scrape: { series: 'hits_total', rate: '30s' }, multiplier: 10, max: 100 },
    load: { formula: { expression, inputs: { backlog: 'backlog', rate: 'rate' } } },
  }))
    await plane.apply(metricDefinition('rotated', name, definition));
  await shop.autoscale('web', 4, { metrics: [load] });
  t.ok(await shop.serves('load', '40'));
  await rotate('second');
  const scrapes = () => requests.filter(({ headers }) => headers.authorization === 'Bearer second').length;
  await eventually('three scrapes with the new token', () => scrapes() >= 3);
  t.ok(await shop.serves('load', '40'));
  t.strictSame([await rescales('rotated'), await plane.replicas('rotated', 'web')], [[], 4]);
});

t.test('a healthy source that is slower than the controller does not compound a Value target', async (t) => {
  const shop = await scalingCase(plane, 'slow');
  // The load is 80 in all, spread over the replicas that there were when the source was asked.
  const { url } = await listen(t, async (_request, response) => {
    const replicas = await plane.replicas('slow', 'web');
    setTimeout(() => response.end(JSON.stringify({ value: 80 / replicas })), 3000);
  });
  const annotations = annotationsFor('external.load.json-path', { endpoint: url, 'json-key': '$.value' });
  await shop.autoscale('web', 4, { metrics: [externalMetric('load', { value: 10 })], annotations });
  t.ok(await shop.reaches('web', 8));
  t.ok(await shop.serves('load', '10'));
  t.ok(await shop.stays('web', 8));
  t.strictSame(await rescales('slow'), [8]);
});

t.test('per-replica does not divide an AverageValue target twice, and a short interval is raised', async (t) => {
  const shop = await scalingCase(plane, 'migrated');
  source.set('migrated', 160);
  const annotations = source.annotations('load', 'migrated', { 'per-replica': 'true', interval: '500ms' });
  await shop.autoscale('web', 4, { metrics: [load], annotations });
  t.ok(await shop.reaches('web', 16));
  t.ok(await shop.stays('web', 16));
  t.strictSame(await rescales('migrated'), [16]);
  t.equal((await shop.hasEvent('web', /per-replica is ignored/)).type, 'Warning');
  t.equal((await shop.hasEvent('web', /interval is raised to this adapter's minimum of 1s/)).type, 'Warning');
});
