// A Value target multiplies the present replicas, so a value from before a rescale would be applied twice.
import t from 'tap';
import { dial, pod, scriptedEngine } from '../../support/engine.ts';
import { externalMetric, hpa, metricDefinition } from '../../support/workloads.ts';

const COMPOUNDS = /^NotReady: the value is from before the last rescale and would compound/;

async function rescaled(target: any, ...definitions: object[]) {
  const e = await scriptedEngine();
  const web = (status: object) => ({ ...hpa('shop', 'web', { metrics: [externalMetric('load', target)] }), status });
  e.replicas.set('web', 1);
  e.dials.set('load', 20);
  e.apply(pod('web', 'a'), ...definitions, web({}));
  await e.clock.advance(1000);
  const before = await e.external('load');
  e.dials.set('load', 10);
  e.apply(web({ lastScaleTime: 'now' }));
  await e.clock.advance(15_000);
  return { ...e, before };
}

const slow = { interval: '60s' };
const cases = {
  'a long interval': [dial('load', 'load', slow)],
  "a formula's input with a long interval": [
    dial('x', 'load', slow),
    metricDefinition('shop', 'load', { formula: { expression: 'x', inputs: { x: 'x' } } }),
  ],
};
for (const [name, definitions] of Object.entries(cases)) {
  t.test(`${name} does not compound`, async (t) => {
    const e = await rescaled({ value: 10 }, ...definitions);
    t.equal(e.before, '20');
    t.match(await e.external('load'), COMPOUNDS);
    await e.clock.advance(50_000);
    t.equal(await e.external('load'), '10');
  });
}

t.test('a total cannot compound, and is still served', async (t) => {
  const average = await rescaled({ averageValue: 10 }, dial('load', 'load', slow));
  t.equal(await average.external('load'), '20');
  const divided = await rescaled({ value: 10 }, dial('load', 'load', { ...slow, perReplica: true }));
  t.equal(await divided.external('load'), '20');
});

t.test('a collection that was under way at the rescale does not count as newer', async (t) => {
  const e = await scriptedEngine();
  const web = (status: object) => ({
    ...hpa('shop', 'web', { metrics: [externalMetric('load', { value: 10 })] }),
    status,
  });
  e.dials.set('load', 20);
  e.latencies.set('load', 18_000);
  e.apply(dial('load', 'load', { timeout: '30s', maxAge: '45s' }), web({}));
  await e.clock.advance(20_000);
  t.equal(await e.external('load'), '20');
  e.dials.set('load', 10);
  e.apply(web({ lastScaleTime: 'now' }));
  for (const afterMs of [15_000, 15_000]) {
    await e.clock.advance(afterMs);
    t.match(await e.external('load'), COMPOUNDS);
  }
  await e.clock.advance(15_000);
  t.equal(await e.external('load'), '10');
});
