// What enters a window, and when a window may cause a scale-down.
import t from 'tap';
import { failing } from '../../support/collection.ts';
import { dial, scriptedEngine } from '../../support/engine.ts';
import { externalMetric, hpa, metricDefinition } from '../../support/workloads.ts';

const NOT_COVERED = /^NotReady: the value would scale down, but its window is not covered yet/;
const formula = (name: string, expression: string, inputs: object) =>
  metricDefinition('shop', name, { formula: { expression, inputs } });

async function start(...definitions: object[]) {
  const e = await scriptedEngine();
  e.replicas.set('web', 10);
  e.dials.set('load', 100);
  e.apply(...definitions, hpa('shop', 'web', { metrics: [externalMetric('load', { averageValue: 10 })] }));
  return e;
}

for (const [bad, message] of [
  [-1, /^InvalidValue: the value is negative/],
  [Number.NaN, /^InvalidValue: the value is NaN/],
] as const) {
  t.test(`${bad} is an error at once, and never enters the window`, async (t) => {
    const e = await start(dial('load', 'load', { smoothing: 'avg 10s' }));
    await e.clock.advance(15_000);
    t.equal(await e.external('load'), '100');
    e.dials.set('load', bad);
    await e.clock.advance(1000);
    t.match(await e.external('load'), message);
    e.dials.set('load', 100);
    await e.clock.advance(1000);
    t.equal(await e.external('load'), '100');
  });

  t.test(`a source that keeps giving ${bad} has failed, so the fallback applies`, async (t) => {
    const e = await start(dial('load', 'load', { fallbackReplicas: 12, maxAge: '10s' }));
    e.dials.set('load', bad);
    await e.clock.advance(15_000);
    t.equal(await e.external('load'), '120');
  });
}

t.test('a negative sample is valid for a definition that turns it positive, and only for that one', async (t) => {
  const smoothing = 'avg 10s';
  const e = await start(dial('load', 'load', { smoothing }), dial('negated', 'load', { smoothing, multiplier: -1 }));
  e.apply(dial('floored', 'load', { smoothing, min: 3 }));
  const metrics = ['negated', 'floored'].map((name) => externalMetric(name, { averageValue: 1 }));
  e.apply(hpa('shop', 'other', { metrics }));
  e.dials.set('load', -5);
  await e.clock.advance(15_000);
  t.equal(e.store.size, 1);
  t.strictSame([await e.external('negated'), await e.external('floored')], ['5', '3']);
  t.match(await e.external('load'), /^InvalidValue/);
});

t.test('a window with an outage in it cannot scale down until it is covered again', async (t) => {
  const e = await start(dial('load', 'load', { smoothing: 'max 1m' }));
  e.dials.set('load', 20);
  await e.clock.advance(70_000);
  t.equal(await e.external('load'), '20');
  e.dials.set('load', failing('SourceUnreachable'));
  await e.clock.advance(12_000);
  e.dials.set('load', 20);
  await e.clock.advance(50_000);
  t.match(await e.external('load'), NOT_COVERED);
  await e.clock.advance(25_000);
  t.equal(await e.external('load'), '20');
});

t.test('one failed sample that is soon retried leaves a long window covered', async (t) => {
  const e = await start(dial('load', 'load', { smoothing: 'avg 10m' }));
  e.dials.set('load', 20);
  await e.clock.advance(615_000);
  e.dials.set('load', failing('SourceUnreachable'));
  await e.clock.advance(6000);
  t.equal(e.values.getState([...e.catalog.bindings()][0]!).refreshError?.reason, 'SourceUnreachable');
  e.dials.set('load', 20);
  await e.clock.advance(10_000);
  t.equal(await e.external('load'), '20');
});

t.test('with on-empty set to zero, an empty answer is a zero in the window of each series', async (t) => {
  const e = await start(dial('load', 'load', { smoothing: 'max 10s', onEmpty: 'zero' }));
  e.dials.set('load', { kind: 'series', series: [{ labels: { queue: 'a' }, value: 30 }] });
  await e.clock.advance(15_000);
  e.dials.set('load', { kind: 'empty', what: 'nothing', fix: 'wait' });
  await e.clock.advance(5000);
  t.equal(await e.external('load'), '30');
  await e.clock.advance(7000);
  t.equal(await e.external('load'), '0');
});

t.test('a default does not stand in for an input that is warming up', async (t) => {
  const inputs = { backlog: 'backlog', rate: 'rate' };
  const e = await start(dial('backlog'), dial('rate'), formula('inner', 'backlog / default(rate, 1)', inputs));
  e.apply(formula('load', 'default(x, 7)', { x: 'inner' }));
  e.dials.set('backlog', 4000).set('rate', failing('NotReady'));
  await e.clock.advance(3000);
  t.match(await e.external('load'), /^NotReady: the formula's input x is not ready: .*input rate is not ready/);
  e.dials.set('rate', 100);
  await e.clock.advance(10_000);
  t.equal(await e.external('load'), '40');
});

t.test('an input that is not ready for longer than max-age has failed', async (t) => {
  const e = await start(dial('x', 'x', { maxAge: '30s' }), formula('load', 'default(x, 7)', { x: 'x' }));
  e.dials.set('x', failing('NotReady'));
  await e.clock.advance(25_000);
  t.match(await e.external('load'), /^NotReady/);
  await e.clock.advance(20_000);
  t.equal(await e.external('load'), '7');
});

t.test('a formula is provisional while any input is, however deep', async (t) => {
  const e = await start(dial('x', 'x', { smoothing: 'avg 1m' }), formula('inner', 'default(x, 1)', { x: 'x' }));
  e.apply(formula('load', 'x * 2', { x: 'inner' }));
  e.dials.set('x', 10);
  await e.clock.advance(30_000);
  t.match(await e.external('load'), NOT_COVERED);
  await e.clock.advance(40_000);
  t.equal(await e.external('load'), '20');
});

t.test('an input that warms up after a long outage gets no default either', async (t) => {
  const inputs = { backlog: 'backlog', rate: 'rate' };
  const sources = ['backlog', 'rate'].map((name) => dial(name, name, { maxAge: '30s' }));
  const e = await start(...sources, formula('load', 'backlog / default(rate, 1)', inputs));
  e.dials.set('backlog', 4000).set('rate', 100);
  await e.clock.advance(3000);
  t.equal(await e.external('load'), '40');
  e.dials.set('backlog', failing('SourceUnreachable')).set('rate', failing('SourceUnreachable'));
  await e.clock.advance(60_000);
  e.dials.set('backlog', 4000).set('rate', failing('NotReady'));
  await e.clock.advance(12_000);
  t.match(await e.external('load'), /^NotReady: the formula's input rate is not ready/);
  e.dials.set('rate', 100);
  await e.clock.advance(12_000);
  t.equal(await e.external('load'), '40');
});

t.test('when one input returns from an outage, another is asked again before it gets its default', async (t) => {
  const sources = [dial('backlog', 'backlog', { maxAge: '30s' }), dial('rate', 'rate', { interval: '50s' })];
  const e = await start(
    ...sources,
    formula('load', 'backlog / default(rate, 1)', { backlog: 'backlog', rate: 'rate' }),
  );
  e.dials.set('backlog', failing('SourceUnreachable')).set('rate', failing('SourceUnreachable'));
  await e.clock.advance(60_000);
  e.dials.set('backlog', 4000);
  await e.clock.advance(15_000);
  t.match(await e.external('load'), /^NotReady: the formula's input rate has not been asked again/);
  await e.clock.advance(30_000);
  t.equal(await e.external('load'), '4000');
});
