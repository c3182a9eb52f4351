import type { Test } from 'tap';
import { parseQuantity } from '../../../src/kube/quantity.ts';
import { CUSTOM } from '../../support/adapter.ts';
import { consistently, eventually } from '../../support/eventually.ts';
import { externalMetric, metricDefinition, objectMetric, podsMetric } from '../../support/workloads.ts';
import { definitionCase, EXPIRY_MS, type Stage } from './stage.ts';

export function generatedCases(t: Test, { plane, kubelet, prometheus }: Stage): void {
  t.test('a bare name and its selector scale a Deployment, on the series of its own namespace', async (t) => {
    const shop = await definitionCase(plane, 'bare');
    for (const [namespace, tier, value] of [
      ['bare', 'a.b', 10],
      ['bare', 'c', 20],
      ['bare', 'axb', 400],
      ['elsewhere', 'c', 800],
    ] as const) {
      prometheus.set('Jobs_waiting', { namespace, tier, app_kubernetes_io_name: 'web' }, value);
    }
    await prometheus.scraped();
    const matchExpressions = [
      { key: 'tier', operator: 'In', values: ['a.b', 'c'] },
      { key: 'canary', operator: 'DoesNotExist' },
    ];
    const selector = { matchLabels: { 'app.kubernetes.io/name': 'web' }, matchExpressions };
    await shop.autoscale('web', 1, { metrics: [externalMetric('Jobs_waiting', { averageValue: 10 }, selector)] });
    await shop.reaches('web', 3);
    const { metadata } = await shop.generatedFor('Jobs_waiting');
    t.match(metadata.name, /^autogen-jobs-waiting-[0-9a-f]{16}$/);
    await shop.shows(metadata.name, { Reconciled: 'True/Generated', value: '30', references: ['hpa:bare/web'] });

    await shop.refer('spy', 'x', {
      metrics: [externalMetric('Jobs_waiting', { averageValue: 1 }, { namespace: 'elsewhere' })],
    });
    t.ok(await shop.fails('jobs_waiting?labelSelector=namespace%3Delsewhere', /on-empty/));
  });

  t.test('Pods and Object metrics are generated too, and _per_second is a rate', async (t) => {
    const shop = await definitionCase(plane, 'kinds');
    const service = { apiVersion: 'v1', kind: 'Service', name: 'front' };
    const metrics = [podsMetric('sessions', 6), objectMetric('requests_per_second', service, { averageValue: 1000 })];
    await shop.autoscale('web', 2, { metrics, minReplicas: 2, maxReplicas: 2 });
    const pods = await kubelet.pods('kinds', 'web', 2);
    pods.forEach(({ metadata }, index) =>
      prometheus.set('sessions', { namespace: 'kinds', pod: metadata.name }, 5 + index),
    );
    prometheus.set('requests_total', { namespace: 'kinds', service: 'front' }, () => Date.now() / 10);
    prometheus.set('requests_total', { namespace: 'kinds', service: 'back' }, () => Date.now());
    await shop.serves(`${CUSTOM}/namespaces/kinds/pods/*/sessions?labelSelector=app%3Dweb`, '5', '6');
    const rate = async () => {
      const { items } = (await shop.read(`${CUSTOM}/namespaces/kinds/services/front/requests_per_second`)).body;
      return items.length === 1 && Math.abs((parseQuantity(items[0].value) ?? Number.NaN) - 100) < 15;
    };
    t.ok(await eventually('about 100 a second', rate));
  });

  t.test("the selector gates generation alone, and KEDA's autoscalers get no object, query or Event", async (t) => {
    const shop = await definitionCase(plane, 'gated');
    await shop.define('explicit', { prometheus: { query: 'vector(4)' } });
    await shop.refer('keda', 's0_queue', { labels: { 'app.kubernetes.io/managed-by': 'keda-operator' } });
    await shop.refer('opted-out', 'unwanted', { labels: { autogen: 'off' } });
    await shop.refer('named', 'explicit', { labels: { autogen: 'off' } });
    await shop.shows('explicit', { value: '4' });
    for (const metric of ['s0_queue', 'unwanted']) t.equal((await shop.read(metric)).status, 404);
    t.strictSame([await shop.generated(), await shop.ourEvents()], [[], []]);
  });

  t.test('a generated object comes back after an edit or a deletion, and expires when unreferenced', async (t) => {
    const shop = await definitionCase(plane, 'expiry');
    prometheus.set('depth', { namespace: 'expiry' }, 3);
    await prometheus.scraped();
    await shop.refer('web', 'depth');
    const original = await shop.generatedFor('depth');
    const { name, uid } = original.metadata;
    await plane.patch(shop.path(name), { spec: { prometheus: { query: 'vector(99)' }, alwaysActive: true } });
    await shop.serves('depth', '3');
    await eventually('the edit to be undone', async () => (await plane.get(shop.path(name))).metadata.generation === 3);
    t.strictSame((await plane.get(shop.path(name))).spec, original.spec);
    await plane.remove(shop.path(name));
    const again = await shop.shows(name, { value: '3' });
    t.strictSame([again.spec, again.metadata.uid === uid], [original.spec, false]);

    const lookalikes = [
      metricDefinition('expiry', 'autogen-depth-0123456789abcdef', { prometheus: { query: 'vector(1)' } }),
      metricDefinition('expiry', 'copied', { prometheus: { query: 'vector(1)' } }),
    ];
    lookalikes[1]!.metadata.labels = original.metadata.labels;
    await plane.apply(...lookalikes);
    const unreferencedAt = Date.now();
    await shop.unrefer('web');
    await eventually('expiry', async () => !(await plane.find(shop.path(name))));
    t.ok(Date.now() - unreferencedAt >= EXPIRY_MS, 'and not early');
    const remain = async () => (await Promise.all(lookalikes.map(plane.find))).every(Boolean);
    await t.resolves(consistently('a name or a label alone does not make one generated', remain, 2000));
  });

  t.test("an object that has lost the label is its owner's, and is never overwritten", async (t) => {
    const shop = await definitionCase(plane, 'adopted');
    prometheus.set('depth', { namespace: 'adopted' }, 3);
    await shop.refer('web', 'depth');
    const { name } = (await shop.generatedFor('depth')).metadata;
    const spec = { metricName: 'mine', prometheus: { query: 'vector(9)' } };
    await plane.patch(shop.path(name), { metadata: { labels: null }, spec });
    await shop.shows(name, { Reconciled: 'True/Accepted', Active: 'False/Unreferenced' });
    await shop.serves('depth', '3');
    t.strictSame((await plane.get(shop.path(name))).spec, spec);
  });

  t.test('a name that Prometheus cannot have gives an Event, and no object', async (t) => {
    const shop = await definitionCase(plane, 'misnamed');
    await shop.refer('web', 'up} or vector(1) #');
    t.match((await shop.event('web', 'InvalidConfiguration')).note, /not the name of a Prometheus metric/);
    t.strictSame(await shop.generated(), []);
  });
}
