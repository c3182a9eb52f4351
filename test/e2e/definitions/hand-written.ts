import type { Test } from 'tap';
import { CUSTOM } from '../../support/adapter.ts';
import { conditionOf } from '../../support/admin.ts';
import { hasFields } from '../../support/assertions.ts';
import { consistently, eventually } from '../../support/eventually.ts';
import { externalMetric, metricDefinition, objectMetric, podsMetric } from '../../support/workloads.ts';
import { definitionCase, type Stage, WPA_CRD, wpa } from './stage.ts';

export function handWrittenCases(t: Test, { plane, kubelet, prometheus, source }: Stage): void {
  t.test('a definition is collected while it is referenced, and forgets its value in between', async (t) => {
    const shop = await definitionCase(plane, 'life');
    const metrics = [externalMetric('job:orders_waiting:sum', { averageValue: 10 })];
    source.set('life', 42);
    await shop.define('orders', { ...source.block('life'), metricName: 'job:orders_waiting:sum' });
    const idle = await shop.shows('orders', {
      Reconciled: 'True/Accepted',
      Active: 'False/Unreferenced',
      Valid: 'Unknown/Inactive',
    });
    t.equal(source.count('life'), 0);

    await shop.autoscale('web', 1, { metrics });
    await shop.refer('api', 'job:orders_waiting:sum');
    const references = ['hpa:life/api', 'hpa:life/web'];
    const active = await shop.shows('orders', {
      Active: 'True/Referenced',
      Valid: 'True/Collected',
      value: '42',
      references,
    });
    await shop.reaches('web', 5);
    t.strictSame(
      conditionOf(active, 'Reconciled'),
      conditionOf(idle, 'Reconciled'),
      'an unchanged condition keeps its time',
    );
    t.match(
      (await plane.kubectl(['get', 'metricdefinitions', '-n', 'life'])).stdout,
      /NAME +ACTIVE +VALID +VALUE +REFERENCES +AGE\norders +True +True +42 +\["hpa:life\/api","hpa:life\/web"\] +\d+/,
    );

    await Promise.all([shop.unrefer('web'), shop.unrefer('api')]);
    await shop.shows('orders', {
      Active: 'False/Unreferenced',
      Valid: 'False/Inactive',
      value: undefined,
      references: undefined,
    });
    const collected = source.count('life');
    await consistently('no collection', () => source.count('life') === collected, 2000);
    source.set('life', { status: 500 });
    await shop.refer('api', 'job:orders_waiting:sum');
    await shop.fails('job:orders_waiting:sum', /500/);
    t.equal((await shop.shows('orders', { Active: 'True/Referenced' })).status.value, undefined);
  });

  t.test('alwaysActive needs no autoscaler; a changing value waits, and a new generation does not', async (t) => {
    const shop = await definitionCase(plane, 'always');
    const spec = { ...source.block('always'), alwaysActive: true, interval: '1s' };
    source.set('always', 1);
    await shop.define('orders', spec);
    const first = await shop.shows('orders', { Active: 'True/AlwaysActive', value: '1' });
    source.set('always', 2);
    await shop.serves('orders', '2');
    const unwritten = async () =>
      (await plane.get(shop.path('orders'))).metadata.resourceVersion === first.metadata.resourceVersion;
    await consistently('no write', unwritten);
    await shop.define('orders', { ...spec, multiplier: 10 });
    const { status } = await shop.shows('orders', { value: '20' });
    t.strictSame(
      status.conditions.map(({ observedGeneration }: any) => observedGeneration),
      [2, 2, 2],
    );
    t.equal(conditionOf({ status }, 'Active').lastTransitionTime, conditionOf(first, 'Active').lastTransitionTime);
  });

  t.test(
    'one definition with placeholders serves External, Object and Pods metrics of several workloads',
    async (t) => {
      const shop = await definitionCase(plane, 'shared');
      await shop.define('work', {
        prometheus: { query: 'work{namespace="${namespace}",app="${target}"}' },
        interval: '1s',
      });
      const service = { apiVersion: 'v1', kind: 'Service', name: 'front' };
      await shop.autoscale('a', 1, { metrics: [externalMetric('work', { averageValue: 10 })] });
      await shop.autoscale('b', 1, { metrics: [objectMetric('work', service, { averageValue: 10 })] });
      await shop.autoscale('c', 1, { metrics: [podsMetric('work', 7)] });
      const [pod] = await kubelet.pods('shared', 'c', 1);
      prometheus.set('work', { namespace: 'shared', app: 'a' }, 20);
      prometheus.set('work', { namespace: 'shared', app: 'b' }, 30);
      prometheus.set('work', { namespace: 'shared', app: 'c', pod: pod.metadata.name }, 7);
      await Promise.all([shop.reaches('a', 2), shop.reaches('b', 3)]);
      await shop.serves(`${CUSTOM}/namespaces/shared/pods/*/work?labelSelector=app%3Dc`, '7');
      t.ok(await shop.shows('work', { Valid: 'True/Collected', value: '7..30' }));
    },
  );

  t.test('the API server refuses a misspelt field, and two collector blocks', async (t) => {
    const apply = (spec: object) =>
      plane.kubectl(['apply', '-f', '-'], { input: JSON.stringify(metricDefinition('default', 'bad', spec)) });
    hasFields(t, await apply({ prometheus: { query: 'up' }, onEmtpy: 'zero' }), {
      code: 1,
      stderr: /unknown field "spec.onEmtpy"/,
    });
    hasFields(t, await apply({ prometheus: { query: 'up' }, ...source.block('x') }), {
      code: 1,
      stderr: /exactly one collector/,
    });
  });

  t.test('view, edit and admin gain their rights', async (t) => {
    const verbs = (role: string) =>
      eventually(`${role} to cover definitions`, async () => {
        const { rules } = await plane.get(`/apis/rbac.authorization.k8s.io/v1/clusterroles/${role}`);
        const found = rules.filter((rule: any) => rule.resources?.includes('metricdefinitions'));
        return found.length >= (role === 'view' ? 1 : 2) && found.flatMap((rule: any) => rule.verbs);
      });
    t.strictSame(await verbs('view'), ['get', 'list', 'watch']);
    for (const role of ['edit', 'admin']) t.ok((await verbs(role)).includes('create'), role);
  });

  t.test('two definitions of one name conflict, until one goes', async (t) => {
    const shop = await definitionCase(plane, 'rivals');
    await shop.define('first', { metricName: 'load', prometheus: { query: 'vector(1)' } });
    await shop.refer('web', 'load');
    await shop.shows('first', { value: '1' });
    await shop.define('second', { metricName: 'load', prometheus: { query: 'vector(2)' } });
    for (const name of ['first', 'second']) {
      await shop.shows(name, {
        Reconciled: 'False/Conflict',
        Valid: 'False/Conflict',
        references: ['hpa:rivals/web'],
        value: undefined,
      });
    }
    await shop.fails('load', /first and second claim/);
    await plane.remove(shop.path('first'));
    t.ok(await shop.shows('second', { Reconciled: 'True/Accepted', value: '2' }));
  });

  t.test('an invalid definition says so before it is used, and on both objects after', async (t) => {
    const shop = await definitionCase(plane, 'invalid');
    await shop.define('load', { prometheus: { query: 'sum(x{' } });
    await shop.shows('load', { Reconciled: 'False/InvalidConfiguration', Valid: 'False/InvalidConfiguration' });
    t.equal((await shop.event('load', 'InvalidConfiguration')).type, 'Warning');
    await shop.refer('web', 'load');
    hasFields(t, await shop.event('web', 'InvalidConfiguration'), {
      related: { kind: 'MetricDefinition', name: 'load' },
    });
    await shop.define('load', { prometheus: { query: 'vector(1)' } });
    t.equal((await shop.event('web', 'Recovered')).type, 'Normal');
  });

  t.test('failure, fallback and recovery each give one Event on each side, related to the other', async (t) => {
    const shop = await definitionCase(plane, 'outage');
    source.set('outage', 10);
    const { metadata } = await shop.define('load', {
      ...source.block('outage'),
      interval: '1s',
      maxAge: '6s',
      fallbackReplicas: 3,
    });
    await shop.autoscale('web', 1, { metrics: [externalMetric('load', { averageValue: 10 })] });
    await shop.shows('load', { Valid: 'True/Collected' });
    source.set('outage', { status: 500 });
    await shop.shows('load', { Valid: 'False/Stale', fallback: true, value: undefined });
    await shop.reaches('web', 3);
    source.set('outage', 10);
    await shop.shows('load', { Valid: 'True/Collected', fallback: undefined, value: '10' });
    for (const reason of ['SourceFailing', 'FallbackInForce', 'Recovered']) {
      const [onHpa, onDefinition] = await Promise.all([shop.event('web', reason), shop.event('load', reason)]);
      t.strictSame([onHpa.related, onDefinition.related], [onDefinition.regarding, onHpa.regarding], reason);
      t.equal(onHpa.related.uid, metadata.uid);
    }
    t.equal((await shop.ourEvents()).length, 6);
  });

  t.test('a hold and its release are Events', async (t) => {
    const shop = await definitionCase(plane, 'held');
    await shop.define('load', { prometheus: { query: 'vector(1)' } });
    await shop.refer('web', 'load', { annotations: { 'tidegauge.dev/hold': 'incident 7' } });
    t.match((await shop.event('web', 'Held')).note, /incident 7/);
    await shop.refer('web', 'load');
    t.ok(await shop.event('web', 'Released'));
  });

  t.test('WatermarkPodAutoscalers count once their CRD appears, and no longer when it goes', async (t) => {
    const shop = await definitionCase(plane, 'marks');
    await shop.define('load', { prometheus: { query: 'vector(8)' } });
    await shop.refer('web', 'load');
    await plane.apply(WPA_CRD, wpa('marks', 'worker', 'load'), wpa('marks', 'bare', 'undefined_metric'));
    await shop.shows('load', { references: ['hpa:marks/web', 'wpa:marks/worker'] });
    await shop.serves('load?labelSelector=tier%3Dgold', '8');
    hasFields(t, await shop.event('bare', 'SourceFailing'), { regarding: { kind: 'WatermarkPodAutoscaler' } });
    await plane.remove(WPA_CRD);
    await shop.shows('load', { references: ['hpa:marks/web'] });
  });
}
