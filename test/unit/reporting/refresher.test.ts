// What takes hours or thousands of objects, on a fake clock. The life cycle itself is tested on a real control plane.

import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { Registry } from 'prom-client';
import t, { type Test } from 'tap';
import { assemble, assemblyFlags } from '../../../src/app/assemble.ts';
import { startEngine } from '../../../src/app/engine.ts';
import { startRefresher } from '../../../src/app/refresher.ts';
import type { KubeRequest } from '../../../src/kube/client.ts';
import { createWatcher } from '../../../src/kube/reflector.ts';
import { createRestMapper } from '../../../src/kube/rest-mapper.ts';
import { createStatusWriter } from '../../../src/kube/status-writer.ts';
import type { KubeEvent } from '../../../src/kube/writers.ts';
import { MetricError } from '../../../src/support/errors.ts';
import { Flags } from '../../../src/support/flags.ts';
import { silentLogger as logger } from '../../../src/support/logger.ts';
import { conditionOf } from '../../support/admin.ts';
import { hasFields } from '../../support/assertions.ts';
import { fakeClock } from '../../support/fake-clock.ts';
import { refuse, scriptedClient, switchedLeadership } from '../../support/scripted-client.ts';
import { externalMetric, hpa, metricDefinition } from '../../support/workloads.ts';

t.setTimeout(420_000);

const MINUTE = 60_000;
const PLURALS: Record<string, string> = {
  MetricDefinition: 'metricdefinitions',
  HorizontalPodAutoscaler: 'horizontalpodautoscalers',
};

/** Stores and announces the two kinds that matter here. Every other list is empty. */
function memoryCluster(now: () => number) {
  const objects = new Map<string, any>();
  const writes: (KubeRequest & { at: number })[] = [];
  const faults = { autoscalers: false };
  let version = 0;
  const watching = (plural: string) => streams.findLast(({ request }) => request.path.endsWith(`/${plural}`));
  function store(object: any, type = 'MODIFIED') {
    const metadata = { uid: `uid-${version}`, generation: 1, ...object.metadata, resourceVersion: String(++version) };
    const key = `${PLURALS[object.kind]}/${metadata.name}`;
    if (type === 'DELETED') objects.delete(key);
    else objects.set(key, { ...object, metadata });
    watching(PLURALS[object.kind]!)?.send(structuredClone({ type, object: { ...object, metadata } }));
  }
  function admit({ path }: KubeRequest) {
    if (faults.autoscalers && path.endsWith('/horizontalpodautoscalers')) refuse(500);
  }
  const { client, streams, requests } = scriptedClient((request) => {
    requests.length = 0;
    admit(request);
    const { method, path, body }: any = request;
    if (!method) {
      const items = [...objects]
        .filter(([key]) => key.startsWith(`${path.split('/').at(-1)}/`))
        .map(([, item]) => item);
      return { metadata: { resourceVersion: String(version || 1) }, items };
    }
    writes.push({ ...request, at: now() });
    if (method === 'POST') return store(body);
    const object = objects.get(/metricdefinitions\/[^/]+/.exec(path)![0]) ?? refuse(404);
    if (method === 'DELETE') return store(object, 'DELETED');
    if (body.metadata.resourceVersion !== object.metadata.resourceVersion) refuse(409);
    return store({
      ...object,
      status: Object.fromEntries(Object.entries(body.status).filter(([, value]) => value !== null)),
    });
  }, admit);
  return {
    client,
    objects,
    writes,
    faults,
    store,
    watching,
    remove: (key: string) => store(objects.get(key), 'DELETED'),
  };
}

async function start(t: Test, args: string[] = []) {
  const [clock, leadership, registry] = [fakeClock(), switchedLeadership(), new Registry()];
  const cluster = memoryCluster(clock.monotonic);
  const common = { client: cluster.client, clock, logger, leadership };
  const [watcher, mapper] = [createWatcher(common), createRestMapper(common)];
  const flags = new Flags(assemblyFlags, args);
  const assembled = await assemble({ ...common, flags, env: {}, watcher, kube: cluster.client, namespace: 'own' });
  const source = { read: (): number | Promise<number> => clock.monotonic() };
  assembled.factory.register({
    name: 'dial',
    schema: { type: 'object' },
    registrations: [{ type: 'External', name: 'dial' }],
    plan: (request) => ({ request, description: 'dial' }),
    collect: async () => ({ kind: 'value', value: await source.read() }),
  });
  const quiet = { onCollected() {}, onServed() {}, onFallback() {} };
  const engine = startEngine(assembled, { ...common, ...quiet, watcher, mapper, keepsWarm: () => true });
  const events: KubeEvent[] = [];
  const runtime: any = {
    ...assembled,
    ...common,
    mapper,
    registry,
    values: engine.values,
    events: { record: (event: KubeEvent) => events.push(event) },
    status: createStatusWriter({ ...common, writesPerSecond: 20 }),
    referencesKnown: () => engine.sync.referencesKnown(),
  };
  startRefresher(assembled, runtime);
  t.teardown(assembled.close);
  await clock.advance(1000);
  return {
    ...cluster,
    clock,
    leadership,
    source,
    events,
    registry,
    catalog: assembled.catalog,
    define: (name: string, spec = {}, namespace = 'shop') =>
      cluster.store(metricDefinition(namespace, name, { dial: {}, ...spec })),
    refer: (name: string, metric: string) =>
      cluster.store(hpa('shop', name, { metrics: [externalMetric(metric, { averageValue: 1 })] })),
    definition: (name: string) => cluster.objects.get(`metricdefinitions/${name}`),
  };
}

const failing = () => Promise.reject(new MetricError('BadResponse', 'it broke', 'mend it'));

t.test('a changing value is written once a minute, a steady one never, and a failure at once', async (t) => {
  const { clock, define, definition, writes, source } = await start(t);
  define('load', { alwaysActive: true, interval: '2s' });
  await clock.advance(5000);
  writes.splice(0, writes.length - 1);
  await clock.advance(10 * MINUTE + 30_000);
  const gaps = writes.slice(1).map(({ at }, index) => at - writes[index]!.at);
  t.equal(gaps.length, 10);
  t.ok(
    gaps.every((gap) => gap >= MINUTE),
    `gaps of ${gaps}`,
  );

  source.read = () => 7;
  await clock.advance(2 * MINUTE);
  writes.length = 0;
  await clock.advance(10 * MINUTE);
  t.strictSame([writes, definition('load').status.value], [[], '7']);
  source.read = failing;
  await clock.advance(3000);
  hasFields(t, conditionOf(definition('load'), 'Valid'), {
    status: 'True',
    reason: 'LastGoodValue',
    message: 'serving the last good value: it broke; mend it',
  });
});

t.test('Valid is Unknown until the first collection, and turns False when max-age passes', async (t) => {
  const { clock, define, definition, source } = await start(t);
  const first = Promise.withResolvers<number>();
  source.read = () => first.promise;
  define('load', { alwaysActive: true, maxAge: '1m' });
  await clock.advance(1000);
  hasFields(t, conditionOf(definition('load'), 'Valid'), { status: 'Unknown', reason: 'Collecting' });
  first.resolve(1);
  source.read = failing;
  await clock.advance(57_000);
  t.equal(conditionOf(definition('load'), 'Valid').status, 'True');
  await clock.advance(4000);
  hasFields(t, conditionOf(definition('load'), 'Valid'), { status: 'False', reason: 'Stale' });
});

t.test(
  '10,000 changing definitions stay within the write budget, and a new state goes ahead of their values',
  async (t) => {
    const { clock, store, define, definition, writes, refer } = await start(t);
    define('seed', { alwaysActive: true });
    define('idle');
    await clock.advance(1000);
    const { spec, status } = definition('seed');
    for (let index = 0; index < 10_000; index++) {
      store({ ...metricDefinition(`n${index % 100}`, `d${index}`, spec), status: { ...status, value: '0' } });
    }
    writes.length = 0;
    await clock.advance(10_000);
    t.ok(writes.length > 100 && writes.length <= 201, `${writes.length} writes in 10 s`);
    refer('web', 'idle');
    await clock.advance(1000);
    t.strictSame(definition('idle').status.references, ['hpa:shop/web']);
  },
);

t.test(
  'a generated definition expires after three hours, with preconditions, and never on a failing list',
  async (t) => {
    const { clock, refer, remove, writes, objects, faults, watching } = await start(t, [
      '--autogen-collector=Prometheus',
    ]);
    refer('web', 'depth');
    await clock.advance(1000);
    remove('horizontalpodautoscalers/web');
    await clock.advance(179 * MINUTE);
    const [{ metadata }] = [...objects.values()];
    faults.autoscalers = true;
    watching('horizontalpodautoscalers')?.end();
    await clock.advance(5 * MINUTE);
    t.equal(objects.size, 1);
    faults.autoscalers = false;
    await clock.advance(10_000);
    t.equal(objects.size, 0);
    hasFields(t, writes.at(-1), {
      method: 'DELETE',
      body: { preconditions: { uid: metadata.uid, resourceVersion: metadata.resourceVersion } },
    });
  },
);

t.test('a lasting trouble is one Event each ten minutes, and the periodic pass runs on the leader alone', async (t) => {
  const { clock, define, refer, source, events, leadership, writes, registry } = await start(t);
  source.read = failing;
  define('load');
  refer('web', 'load');
  await clock.advance(25 * MINUTE);
  t.strictSame(
    events.filter(({ regarding }) => regarding.name === 'web').map(({ reason }) => reason),
    Array(3).fill('SourceFailing'),
  );
  const counted = () => registry.getSingleMetricAsString('tidegauge_reconciliations_total');
  t.match(await counted(), /trigger="periodic"} [1-9]/);
  leadership.set(false);
  const before = [await counted(), writes.length, events.length];
  define('other');
  await clock.advance(25 * MINUTE);
  t.strictSame([await counted(), writes.length, events.length], before);
  leadership.set(true);
  await clock.advance(1000);
  t.match(writes.at(-1)?.path, /\/other\/status/);
});

t.test('a transition keeps its true time while its write waits for the budget', async (t) => {
  const { clock, define, definition, writes } = await start(t);
  const createdAt = clock.now();
  for (let index = 0; index < 400; index++) define(`d${index}`);
  await clock.advance(30_000);
  t.ok(writes.at(-1)!.at > 19_000);
  t.equal(Date.parse(conditionOf(definition('d399'), 'Active').lastTransitionTime), createdAt);
});

t.test('a deleted autoscaler and its definition are let go of', async (t) => {
  setFlagsFromString('--expose-gc');
  const { clock, define, refer, source, remove, catalog } = await start(t);
  source.read = failing;
  define('load');
  refer('web', 'load');
  await clock.advance(MINUTE);
  const held = [...catalog.bindings()].flatMap((binding) =>
    [binding, binding.autoscaler!, binding.definition!].map((each) => new WeakRef(each)),
  );
  remove('horizontalpodautoscalers/web');
  remove('metricdefinitions/load');
  await clock.advance(MINUTE);
  runInNewContext('gc')();
  t.strictSame(
    held.map((reference) => reference.deref() === undefined),
    [true, true, true],
  );
});

t.test('a conflict begins and ends for the peers too, and an agreeing newcomer costs them nothing', async (t) => {
  const { clock, define, refer, store, remove, events, registry } = await start(t, ['--resync-period=1h']);
  const reconciliations = async () => {
    const { values } = await registry.getSingleMetric('tidegauge_reconciliations_total')!.get();
    return values.find(({ labels }) => labels.trigger === 'autoscaler')!.value;
  };
  const told = () => events.filter(({ regarding }) => regarding.name === 'web-0').map(({ reason }) => reason);
  define('load');
  for (let index = 0; index < 20; index++) refer(`web-${index}`, 'load');
  await clock.advance(1000);
  const before = await reconciliations();
  refer('agrees', 'load');
  await clock.advance(1000);
  t.equal((await reconciliations()) - before, 2);
  const annotations = { 'metric-config.external.load.dial/max': '1' };
  store(hpa('shop', 'differs', { metrics: [externalMetric('load', { averageValue: 1 })], annotations }));
  await clock.advance(1000);
  t.strictSame(told(), ['InvalidConfiguration']);
  remove('horizontalpodautoscalers/differs');
  await clock.advance(1000);
  t.strictSame(told(), ['InvalidConfiguration', 'Recovered']);
});

t.test("a DatadogMetric's Events carry its UID", async (t) => {
  const { clock, refer, watching, events } = await start(t);
  const metadata = { namespace: 'shop', name: 'load', uid: 'its-uid', resourceVersion: '9' };
  watching('datadogmetrics')!.send({
    type: 'ADDED',
    object: {
      metadata: { ...metadata, annotations: { 'tidegauge.dev/metric-backend': 'absent' } },
      spec: { query: 'a' },
    },
  });
  refer('web', 'datadogmetric@load');
  await clock.advance(1000);
  t.equal(events.find(({ regarding }) => regarding.kind === 'DatadogMetric')?.regarding.uid, 'its-uid');
});

t.test('a namespace that is not served gets no status', async (t) => {
  const { clock, define, writes } = await start(t, ['--namespace-selector=served']);
  define('load');
  await clock.advance(2 * MINUTE);
  t.strictSame(writes, []);
});

t.test('bad flags name their fix', async (t) => {
  await t.rejects(start(t, ['--autogen-collector=influx']), /choose one of off, datadog, prometheus/);
  await t.rejects(start(t, ['--autogen-selector=a in b']), /--autogen-selector/);
  await t.rejects(start(t, ['--autogen-namespace-label=a"b']), /name of a label/);
  await t.rejects(start(t, ['--resync-period=0']), /1s or more/);
});
