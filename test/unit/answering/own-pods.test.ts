// A query may return the pods of a whole namespace. Only the scale target's own count.
import t from 'tap';
import { MetricError } from '../../../src/support/errors.ts';
import { failing } from '../../support/collection.ts';
import { dial, pod, scriptedEngine } from '../../support/engine.ts';
import { externalMetric, hpa, metricDefinition, podsMetric } from '../../support/workloads.ts';

const pods = (values: object, more = {}) => ({ kind: 'pods', values: new Map(Object.entries(values)), ...more });
const query = (name: string, more = {}) =>
  metricDefinition('shop', name, { plugin: { name: 'dial', config: { key: name, query: true } }, ...more });

async function start(...definitions: object[]) {
  const e = await scriptedEngine();
  e.replicas.set('web', 2).set('api', 1);
  e.apply(pod('web', 'a'), pod('web', 'b'), pod('api', 'x'), ...definitions);
  for (const name of ['web', 'api']) e.apply(hpa('shop', name, { metrics: [podsMetric('rps', 10)] }));
  const state = (name: string) =>
    e.values.getState([...e.catalog.bindings()].find(({ autoscaler }) => autoscaler?.name === name)!);
  return { ...e, state };
}

t.test('workloads share the query, and each has its own value', async (t) => {
  const e = await start(query('rps'));
  e.dials.set('rps', pods({ a: 2, b: 4, x: 900, gone: 7 }));
  await e.clock.advance(2000);
  t.equal(e.store.size, 1);
  t.strictSame([await e.pods('rps', 'web'), await e.pods('rps', 'api')], ['2,4', '900']);
  t.strictSame([e.state('web').value, e.state('api').value], ['3', '900']);
});

t.test('other pods that come and go do not keep a window from being covered', async (t) => {
  const e = await start(query('rps', { smoothing: 'avg 10s' }));
  for (let job = 0; job < 15; job++) {
    e.dials.set('rps', pods({ a: 2, b: 2, [`job-${job}`]: 1 }));
    await e.clock.advance(1000);
  }
  t.equal(await e.pods('rps', 'web'), '2,2');
});

t.test('the fallback applies when only other pods have values', async (t) => {
  const e = await start(query('rps', { fallbackReplicas: 6, maxAge: '10s' }));
  e.dials.set('rps', pods({ x: 5 }));
  await e.clock.advance(5000);
  t.match(await e.pods('rps', 'web'), /^EmptyResult: no live pod of Deployment shop\/web has a value/);
  await e.clock.advance(10_000);
  t.strictSame([await e.pods('rps', 'web'), await e.pods('rps', 'api')], ['30,30', '5']);
});

t.test('an answer with only other pods is empty', async (t) => {
  const e = await start(query('rps', { onEmpty: 'zero' }));
  e.dials.set('rps', pods({ x: 5 }));
  await e.clock.advance(2000);
  t.equal(await e.pods('rps', 'web'), '0,0');
});

t.test("an ambiguous pod fails its own workload's metric, and no other", async (t) => {
  const e = await start(query('rps'));
  const ambiguous = new MetricError('BadResponse', 'there are 2 series for one pod', 'set aggregator');
  e.dials.set('rps', pods({ a: 2, x: 5 }, { errors: new Map([['b', ambiguous]]) }));
  await e.clock.advance(2000);
  t.match(await e.pods('rps', 'web'), /^BadResponse: there are 2 series/);
  t.equal(await e.pods('rps', 'api'), '5');
});

t.test('a formula sees only the pods of its own workload', async (t) => {
  const formula = { expression: 'default(x, 1)', inputs: { x: 'hits' } };
  const e = await start(query('hits'), metricDefinition('shop', 'rps', { formula }));
  e.dials.set('hits', pods({ a: 2, b: 4, x: 900 }));
  await e.clock.advance(2000);
  t.strictSame([e.state('web').value, e.state('api').value], ['3', '900']);
});

t.test('a default does not stand in for a pod that is warming up, or has not been asked yet', async (t) => {
  const formula = { expression: 'hits / default(rate, 1)', inputs: { hits: 'hits', rate: 'rate' } };
  const e = await start(dial('hits'), dial('rate', 'rate', { interval: '30s' }));
  e.apply(metricDefinition('shop', 'rps', { formula }));
  e.dials.set('hits', 4000).set('rate', pods({ a: 100 }, { warmingUp: new Set(['b']) }));
  await e.clock.advance(2000);
  t.equal(await e.pods('rps', 'web'), '40');
  e.apply(pod('web', 'c'));
  await e.clock.advance(2000);
  t.equal(await e.pods('rps', 'web'), '40');
  e.dials.set('rate', pods({ a: 100, b: 200 }));
  await e.clock.advance(30_000);
  t.equal(await e.pods('rps', 'web'), '40,20,4000', 'it does for a pod that was asked in vain');
});

for (const [target, what] of [
  ['idle', 'has no pods'],
  ['missing', 'does not exist'],
] as const) {
  t.test(`an External metric is not tied to a Pods formula's target that ${what}`, async (t) => {
    const e = await scriptedEngine();
    e.replicas.set('web', 2).set('idle', 0);
    const formula = { expression: 'hits + queue', inputs: { hits: 'hits', queue: 'queue' }, external: ['queue'] };
    e.apply(dial('hits'), dial('queue', 'queue', { maxAge: '10s', fallbackReplicas: 6 }));
    e.apply(metricDefinition('shop', 'rps', { formula }), hpa('shop', target, { metrics: [podsMetric('rps', 10)] }));
    await e.clock.advance(1000);
    e.apply(hpa('shop', 'web', { metrics: [externalMetric('queue', { averageValue: 10 })] }));
    e.dials.set('queue', 5);
    await e.clock.advance(5000);
    t.equal(await e.external('queue'), '5');
    e.dials.set('queue', failing('SourceUnreachable'));
    await e.clock.advance(20_000);
    t.equal(await e.external('queue'), '60');
  });
}
