// Keys that kube-metrics-adapter lets pass are adjusted with a warning, so that a migrated autoscaler keeps working.
import t from 'tap';
import { dial, pod, scriptedEngine } from '../../support/engine.ts';
import { externalMetric, hpa, metricDefinition, objectMetric, podsMetric } from '../../support/workloads.ts';

async function start(metric: object, ...definitions: object[]) {
  const e = await scriptedEngine();
  e.replicas.set('web', 2);
  e.dials.set('load', 160);
  e.apply(pod('web', 'a'), pod('web', 'b'), ...definitions, hpa('shop', 'web', { metrics: [metric] }));
  await e.clock.advance(1000);
  const [binding] = e.catalog.bindings();
  return { ...e, binding, warnings: binding.warnings?.map(({ key }) => key) };
}

const perReplica = dial('load', 'load', { perReplica: true });

t.test('per-replica is ignored where the controller divides already', async (t) => {
  const external = await start(externalMetric('load', { averageValue: 10 }), perReplica);
  t.strictSame([await external.external('load'), external.warnings], ['160', ['per-replica']]);
  const pods = await start(podsMetric('load', 10), perReplica);
  t.strictSame([await pods.pods('load', 'web'), pods.warnings], ['160,160', ['per-replica']]);
});

t.test('it divides for a Value target, and for an Object metric as it does in kube-metrics-adapter', async (t) => {
  const external = await start(externalMetric('load', { value: 10 }), perReplica);
  t.strictSame([await external.external('load'), external.warnings], ['80', undefined]);
  const service = { apiVersion: 'v1', kind: 'Service', name: 'web' };
  const object = await start(objectMetric('load', service, { averageValue: 10 }), perReplica);
  t.strictSame([await object.object('load', 'services', 'web'), object.warnings], ['80', undefined]);
});

t.test("it is refused on a formula's input, where ignoring it would change the formula", async (t) => {
  const formula = metricDefinition('shop', 'twice', { formula: { expression: 'x * 2', inputs: { x: 'load' } } });
  const e = await start(externalMetric('twice', { averageValue: 10 }), perReplica, formula);
  t.match(await e.external('twice'), /^InvalidConfiguration: .*load sets perReplica, which an input cannot/);
});

t.test('a short interval is raised to the minimum', async (t) => {
  const e = await start(externalMetric('load', { averageValue: 10 }), dial('load', 'load', { interval: '500ms' }));
  t.strictSame(
    [await e.external('load'), e.binding.definition?.options.intervalMs, e.warnings],
    ['160', 1000, ['interval']],
  );
});
