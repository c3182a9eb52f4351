// Orders of events that a real control plane cannot be made to produce on time.
import t from 'tap';
import { hasFields } from '../../support/assertions.ts';
import { failing } from '../../support/collection.ts';
import { dial, pod, scriptedEngine } from '../../support/engine.ts';
import { externalMetric, hpa, metricDefinition, objectMetric, podsMetric } from '../../support/workloads.ts';

const load = [externalMetric('load', { averageValue: 10 })];
const rps = [podsMetric('rps', 10)];
const formula = (name: string, expression: string, inputs: object, more = {}) =>
  metricDefinition('shop', name, { formula: { expression, inputs, ...more } });

t.test('a formula over values from before a pod left does not scale down', async (t) => {
  const e = await scriptedEngine();
  e.replicas.set('web', 3);
  e.dials.set('hits', 8);
  e.apply(...['a', 'b', 'c'].map((name) => pod('web', name)));
  e.apply(dial('hits', 'hits', { interval: '30s' }), formula('rps', 'x', { x: 'hits' }));
  e.apply(hpa('shop', 'web', { metrics: [podsMetric('rps', 9)] }));
  await e.clock.advance(2000);
  t.equal(await e.pods('rps', 'web'), '8,8,8');
  e.remove('Pod', 'c');
  await e.clock.advance(2000);
  t.match(await e.pods('rps', 'web'), /a pod has left/);
  await e.clock.advance(30_000);
  t.equal(await e.pods('rps', 'web'), '8,8');
});

t.test('waking from zero is no outage of a Pods metric', async (t) => {
  const e = await scriptedEngine();
  e.replicas.set('web', 0);
  e.apply(dial('rps', 'rps', { fallbackReplicas: 6 }), hpa('shop', 'web', { metrics: rps, minReplicas: 0 }));
  await e.clock.advance(600_000);
  t.match(await e.pods('rps', 'web'), /no pod of .* is ready/);
  t.notOk(e.values.getState([...e.catalog.bindings()][0]!).fallback);
  e.replicas.set('web', 1);
  e.apply(pod('web', 'a', false));
  await e.clock.advance(15_000);
  t.match(await e.pods('rps', 'web'), /no pod of .* is ready/);
  await e.clock.advance(120_000);
  t.equal(await e.pods('rps', 'web'), '60', 'a pod that never becomes ready is one');
});

t.test('kinds of one name in two groups never answer for each other', async (t) => {
  const e = await scriptedEngine();
  for (const [key, apiVersion] of Object.entries({ core: 'v1', knative: 'serving.knative.dev/v1' })) {
    const metrics = [objectMetric('hits', { apiVersion, kind: 'Service', name: 'web' }, { value: 1 })];
    e.apply(hpa('shop', key, { metrics, annotations: { 'metric-config.object.hits.dial/key': key } }));
  }
  e.dials.set('core', failing('SourceUnreachable')).set('knative', 7);
  await e.clock.advance(1000);
  t.match(await e.object('hits', 'services', 'web'), /^SourceUnreachable/);
  t.equal(await e.object('hits', 'services.serving.knative.dev', 'web'), '7');
});

t.test('a metric of a kind that discovery cannot find is not left to a delegate', async (t) => {
  const e = await scriptedEngine();
  const object = { apiVersion: 'a.test/v1', kind: 'Undiscovered', name: 'web' };
  e.apply(dial('hits'), hpa('shop', 'web', { metrics: [objectMetric('hits', object, { value: 1 })] }));
  await e.clock.advance(1000);
  t.match(await e.object('hits', 'undiscovereds.a.test', 'web'), /^NotReady: the kind Undiscovered/);
  t.match(await e.object('hits', 'services', 'other'), /^NotFound/);
});

t.test('letter case tells custom metrics apart, and not External ones', async (t) => {
  const e = await scriptedEngine();
  const service = { apiVersion: 'v1', kind: 'Service', name: 'web' };
  e.dials.set('upper', 2).set('lower', 3);
  e.apply(dial('upper', 'upper', { metricName: 'Foo' }), dial('lower', 'lower', { metricName: 'foo' }));
  const metrics = ['Foo', 'foo', 'FOO'].map((name) => objectMetric(name, service, { value: 1 }));
  e.apply(hpa('shop', 'web', { metrics: [...metrics, externalMetric('Foo', { value: 1 })] }));
  await e.clock.advance(1000);
  t.equal(await e.object('Foo', 'services', 'web'), '2');
  t.equal(await e.object('foo', 'services', 'web'), '3');
  t.match(await e.object('FOO', 'services', 'web'), /^NotFound.*MetricDefinition lower serves "foo".*metricName/);
  t.match(await e.external('foo'), /^Conflict.*lower and upper/);
  e.remove('MetricDefinition', 'lower');
  await e.clock.advance(1000);
  t.equal(await e.external('foo'), '2');
});

t.test('a definition that lacks only its metricName is pointed out', async (t) => {
  const e = await scriptedEngine();
  e.apply(dial('orders-waiting'), hpa('shop', 'web', { metrics: [externalMetric('orders_waiting', { value: 1 })] }));
  await e.clock.advance(1000);
  t.match(await e.external('orders_waiting'), /set its spec.metricName to "orders_waiting"/);
});

t.test("a common key works inside the collector's block too, but not twice", async (t) => {
  const e = await scriptedEngine();
  e.replicas.set('web', 2);
  e.dials.set('x', 10);
  const inside = (more = {}) =>
    metricDefinition('shop', 'load', { formula: { expression: 'x', inputs: { x: 'x' }, perReplica: true }, ...more });
  e.apply(pod('web', 'a'), pod('web', 'b'), dial('x'), inside());
  e.apply(hpa('shop', 'web', { metrics: [externalMetric('load', { value: 10 })] }));
  await e.clock.advance(1000);
  t.equal(await e.external('load'), '5');
  e.apply(inside({ perReplica: false }));
  await e.clock.advance(1000);
  t.match(await e.external('load'), /spec.formula.perReplica and spec.perReplica differ/);
});

t.test('a default hides neither a misspelt input nor a list that has not arrived', async (t) => {
  const e = await scriptedEngine();
  e.dials.set('backlog', 70);
  e.apply(dial('backlog'), formula('load', 'default(x, 0)', { x: 'baklog' }), hpa('shop', 'web', { metrics: load }));
  await e.clock.advance(1000);
  t.match(await e.external('load'), /^InvalidConfiguration.*input x.*"baklog".*did you mean "backlog"/);
  e.apply(dial('other', 'backlog', { metricName: 'baklog' }));
  await e.clock.advance(1000);
  t.equal(await e.external('load'), '70');

  const blind = await scriptedEngine({ unlisted: { MetricDefinition: { problem: 'the list failed' } } });
  const annotations = {
    'metric-config.external.load.formula/expression': 'default(x, 0)',
    'metric-config.external.load.formula/inputs': '{x: backlog}',
  };
  blind.apply(hpa('shop', 'web', { metrics: load, annotations }));
  await blind.clock.advance(1000);
  t.match(await blind.external('load'), /^NotReady.*have not been listed/);
});

t.test('a formula follows changes to its inputs, however deep, and to their rivals', async (t) => {
  const e = await scriptedEngine();
  e.dials.set('first', 2).set('second', 3);
  e.apply(dial('leaf', 'first', { metricName: 'the_leaf' }), formula('inner', 'x * 10', { x: 'leaf' }));
  e.apply(formula('load', 'x + 1', { x: 'inner' }), hpa('shop', 'web', { metrics: load }));
  for (const [change, expected] of [
    [() => {}, /^21$/],
    [() => e.apply(dial('leaf', 'second', { metricName: 'the_leaf' })), /^31$/],
    [() => e.apply(dial('rival', 'first', { metricName: 'the_leaf' })), /leaf and rival/],
    [() => e.remove('MetricDefinition', 'rival'), /^31$/],
    [() => e.apply(formula('leaf', 'x', { x: 'load' })), /cycle/],
    [() => e.apply(dial('leaf', 'first')), /^21$/],
  ] as const) {
    change();
    await e.clock.advance(1000);
    hasFields(t, await e.external('load'), expected);
  }
});

t.test('a Pods formula can read one number for all its pods', async (t) => {
  const e = await scriptedEngine();
  e.replicas.set('web', 2);
  e.apply(pod('web', 'a'), pod('web', 'b'), dial('own'), dial('total'), hpa('shop', 'web', { metrics: rps }));
  e.apply(formula('rps', 'own + total', { own: 'own', total: 'total' }, { external: ['total'] }));
  await e.clock.advance(1000);
  t.equal(await e.pods('rps', 'web'), '2,2');
  const { inputs } = [...e.catalog.bindings()][0]!;
  t.strictSame(
    [...(inputs ?? [])].map(([, { definition }]) => definition!.plan.readsPods),
    [true, false],
  );
  e.apply(formula('rps', 'own', { own: 'own' }, { external: ['onw'] }));
  await e.clock.advance(1000);
  t.match(await e.pods('rps', 'web'), /"onw".*did you mean "own"/);
});

for (const [fault, behaviour] of Object.entries({ hung: 'hang', failing: failing('SourceUnreachable') })) {
  t.test(`a ${fault} input does not compound through a formula, and its default takes over`, async (t) => {
    const e = await scriptedEngine();
    const web = (status: object) => ({
      ...hpa('shop', 'web', { metrics: [externalMetric('load', { value: 10 })] }),
      status,
    });
    e.dials.set('x', 20);
    e.apply(dial('x', 'x', { maxAge: '60s' }), formula('load', 'default(x, 10)', { x: 'x' }), web({}));
    await e.clock.advance(1000);
    t.equal(await e.external('load'), '20');
    e.dials.set('x', behaviour);
    e.apply(web({ lastScaleTime: 'now' }));
    await e.clock.advance(3000);
    t.match(await e.external('load'), /would compound/);
    await e.clock.advance(10_000);
    t.ok(e.values.getState([...e.catalog.bindings()][0]!).refreshError, "the input's failure shows on the formula");
    await e.clock.advance(60_000);
    t.equal(await e.external('load'), '10');
  });
}

t.test('likely misunderstandings are named', async (t) => {
  const e = await scriptedEngine();
  const annotations = { 'metric-config.external.load.prometheus/fallback-replicas': '3' };
  e.replicas.set('web', 1);
  e.dials.set('total', failing('BadResponse'));
  e.apply(pod('web', 'a'), dial('load'), dial('total'), formula('rps', 'x', { x: 'total' }));
  e.apply(hpa('shop', 'web', { metrics: [...load, ...rps], annotations }));
  e.apply(metricDefinition('shop', 'pods', { jsonPath: { jsonKey: '$.a', port: 80 }, alwaysActive: true }));
  await e.clock.advance(1000);
  t.match(await e.external('load'), /annotations replace a MetricDefinition/);
  t.match(await e.pods('rps', 'web'), /list x under external/);
  t.match(e.catalog.index.named('shop', 'pods')[0]?.problem?.message, /External metric.*remove alwaysActive/);
});

t.test('a list of definitions that has not arrived is an error, and never falls through', async (t) => {
  const args = ['--autogen-collector=prometheus', '--prometheus-server=http://prometheus.test'];
  const e = await scriptedEngine({ args, unlisted: { MetricDefinition: { problem: 'grant list' } } });
  e.apply(hpa('shop', 'web', { metrics: load }));
  await e.clock.advance(1000);
  t.match(await e.external('load'), /^NotReady.*grant list/);
  t.equal(e.store.size, 0);
});

t.test('an autoscaler with an absurd target fails no other reader of its metric', async (t) => {
  const e = await scriptedEngine();
  e.apply(dial('load'), hpa('shop', 'web', { metrics: load }));
  e.apply(hpa('shop', 'absurd', { metrics: [externalMetric('load', { averageValue: '10e399' })] }));
  await e.clock.advance(1000);
  t.equal(await e.external('load'), '1');
});

t.test('an autoscaler whose target is missing does not keep another from scaling up on a new window', async (t) => {
  const e = await scriptedEngine();
  e.replicas.set('web', 2);
  e.dials.set('load', 50);
  e.apply(dial('load', 'load', { smoothing: 'max 1h' }), hpa('shop', 'web', { metrics: load }));
  e.apply(hpa('shop', 'orphan', { metrics: load }));
  await e.clock.advance(1000);
  t.equal(await e.external('load'), '50');
  t.equal(e.watching('Pod'), 0, 'and an AverageValue target needs no pods');
});

t.test('an autoscaler that cannot be resolved harms no other', async (t) => {
  const e = await scriptedEngine();
  const spec = { scaleTargetRef: { kind: 'Deployment', name: 'x' }, metrics: [{ external: { metricName: 7 } }] };
  e.apply({ kind: 'WatermarkPodAutoscaler', metadata: { namespace: 'shop', name: 'odd' }, spec });
  const resolve = e.resolver.resolve.bind(e.resolver);
  e.resolver.resolve = (autoscaler) => (autoscaler.name === 'bad' ? (undefined as any).bindings : resolve(autoscaler));
  e.apply(hpa('shop', 'bad', { metrics: [] }), dial('load'), hpa('shop', 'web', { metrics: load }));
  await t.resolves(e.clock.advance(1000));
  t.equal(await e.external('load'), '1');
  t.strictSame(e.liveness(), []);
  e.catalog.stop();
  e.apply(hpa('shop', 'late', { metrics: load }));
  await e.clock.advance(180_000);
  t.strictSame(e.liveness(), ['resolution'], 'a catalog that has stopped turning fails the liveness probe');
});

t.test('a recreated autoscaler starts afresh, and deleting everything leaves nothing', async (t) => {
  const e = await scriptedEngine();
  const timers = e.clock.pendingTimers();
  const web = (uid: string, metrics: object[]) => {
    const object = hpa('shop', 'web', { metrics });
    return { ...object, metadata: { ...object.metadata, uid } };
  };
  e.replicas.set('web', 1);
  e.apply({ kind: 'Namespace', metadata: { name: 'shop' } }, pod('web', 'a'), dial('load'), web('first', load));
  e.apply(dial('x', 'x', { alwaysActive: true }), formula('rps', 'x', { x: 'x' }));
  await e.clock.advance(1000);
  e.apply(web('second', rps));
  await e.clock.advance(1000);
  t.match(await e.external('load'), /^NotFound/);
  t.equal(await e.pods('rps', 'web'), '1');
  e.remove('Namespace', 'shop', '');
  for (const name of ['x', 'rps', 'load']) e.remove('MetricDefinition', name);
  e.remove('HorizontalPodAutoscaler', 'web');
  await e.clock.advance(5000);
  t.strictSame(
    [e.store.size, [...e.catalog.bindings()].length, e.watching('Pod'), e.clock.pendingTimers()],
    [0, 0, 0, timers],
  );
});

t.test('namespaces are done without only where they are forbidden and no selector needs them', async (t) => {
  const isReady = async (Namespace: object, ...args: string[]) =>
    !(await scriptedEngine({ args, unlisted: { Namespace } })).sync.unsynced();
  t.notOk(await isReady({ problem: 'cannot list namespaces (a proxy says forbidden)' }));
  t.ok(await isReady({ problem: 'refused', forbidden: true }));
  t.notOk(await isReady({ problem: 'refused', forbidden: true }, '--namespace-selector=a'));
});

t.test("a formula's interval does not outlast its inputs", async (t) => {
  const e = await scriptedEngine();
  e.apply(dial('x', 'x', { maxAge: '30s' }), dial('slow', 'slow', { interval: '1h' }));
  const spec = { formula: { expression: 'x * slow', inputs: { x: 'x', slow: 'slow' } }, interval: '100s' };
  e.apply(metricDefinition('shop', 'load', spec), hpa('shop', 'web', { metrics: load }));
  await e.clock.advance(50_000);
  t.equal(await e.external('load'), '1');
});
