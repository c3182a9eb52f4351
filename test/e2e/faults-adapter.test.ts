import t from 'tap';
import { CUSTOM } from '../support/adapter.ts';
import { conditionOf } from '../support/admin.ts';
import { eventually } from '../support/eventually.ts';
import { hostileClients, hostileTenant } from '../support/faults/hostile.ts';
import { clockJumps, leaderFrozen } from '../support/faults/replicas.ts';
import { allSourceFaults } from '../support/faults/sources.ts';
import { startBriefRig, survives } from '../support/faults/survives.ts';
import { Trial } from '../support/faults/trial.ts';
import { annotationsFor } from '../support/json-source.ts';
import { startKubelet } from '../support/kubelet.ts';
import { scalingCase } from '../support/scaling.ts';
import { listen } from '../support/services.ts';
import { deployment, externalMetric, hpa, podsMetric } from '../support/workloads.ts';

const rig = await startBriefRig(t);
const { plane, prometheus } = rig;

t.test('the leader is frozen past its Lease', (t) => survives(t, rig, leaderFrozen));
t.test('the wall clock jumps', (t) => survives(t, rig, clockJumps));
t.test('sources misbehave in every way at once', (t) => survives(t, rig, allSourceFaults));
t.test("a tenant's settings are hostile", (t) => survives(t, rig, hostileTenant));
t.test('clients are hostile', (t) => survives(t, rig, hostileClients));

t.test('pitfalls', async (t) => {
  const trial = new Trial(rig, 'pitfalls');
  t.teardown(() => trial.cleanup.disposeAsync());
  const { proxy } = await trial.startReplica({ register: true, args: ['--autogen-collector=prometheus'] });
  const shop = await scalingCase(plane, 'pitfalls');

  await t.test("JavaScript's traps give neither a zero nor a prototype", async (t) => {
    const body = '{"empty": "", "none": null, "endless": "+Inf", "__proto__": 1.005}';
    const { url: endpoint } = await listen(t, (_request, response) => response.end(body));
    const refusals = {
      empty: /a number is needed/,
      none: /no value/,
      endless: /infinite|a number/,
      constructor: /no value/,
    };
    for (const [name, refusal] of Object.entries(refusals)) {
      await trial.autoscale('pitfalls', name, 'json-path', { endpoint, 'json-key': `$.${name}` });
      t.ok(await shop.fails(name, refusal), name);
    }
    await trial.autoscale('pitfalls', 'own', 'json-path', { endpoint, 'json-key': '$.__proto__' });
    t.ok(await shop.serves('own', '1005m'));
  });

  await t.test('the source sees the case of a name and its labels, and __proto__ is a name', async (t) => {
    const metrics = ['OrdersOpen', '__proto__'].map((name) =>
      externalMetric(name, { averageValue: 1 }, { Tier: 'Gold', constructor: 'x' }),
    );
    prometheus.set('OrdersOpen', { namespace: 'pitfalls', Tier: 'Gold', constructor: 'x' }, 30);
    prometheus.set('ordersopen', { namespace: 'pitfalls', tier: 'gold', constructor: 'x' }, 1);
    prometheus.set('__proto__', { namespace: 'pitfalls', Tier: 'Gold', constructor: 'x' }, 4);
    await prometheus.scraped();
    await plane.apply(hpa('pitfalls', 'names', { metrics }));
    const selector = `labelSelector=${encodeURIComponent('Tier=Gold,constructor=x')}`;
    t.ok(await shop.serves(`ordersopen?${selector}`, '30'));
    t.ok(await shop.serves(`__proto__?${selector}`, '4'));
  });

  await t.test('a pod is scraped at its IPv6 address, and only pods of its workload are asked for', async (t) => {
    // This needs IPv6 on the loopback interface.
    const pod = await listen(t, (_request, response) => response.end('rps 7\n'), { host: '::1' });
    const workload: any = deployment('pitfalls', 'web');
    const { metadata, spec } = workload.spec.template;
    startKubelet(plane, { onStart: () => ({ ip: '::1' }) });
    const annotations = annotationsFor('pods.rps.scrape', { series: 'rps', port: `${pod.port}` });
    await plane.apply(
      workload,
      { apiVersion: 'v1', kind: 'Pod', metadata: { ...metadata, namespace: 'pitfalls', name: 'web' }, spec },
      hpa('pitfalls', 'web', { metrics: [podsMetric('rps', 10)], annotations }),
    );
    t.ok(await shop.serves(`${CUSTOM}/namespaces/pitfalls/pods/*/rps?labelSelector=app%3Dweb`, '7'));
    t.equal(pod.requests[0].headers.host, `[::1]:${pod.port}`);
    const asked = proxy.passages.map(({ url }) => url).filter((url) => /\/pods\b/.test(url));
    t.ok(asked.length > 0);
    t.strictSame(
      asked.filter((url) => !/^\/api\/v1\/namespaces\/pitfalls\/pods\?.*labelSelector=app%3Dweb/.test(url)),
      [],
    );
  });

  await t.test('with every source down, the APIServices stay Available and a namespace can be deleted', async (t) => {
    await prometheus.kill();
    await trial.autoscale('pitfalls', 'down', 'prometheus', { query: 'vector(1)' });
    await shop.fails('down', /refused the connection|closed the connection/);
    plane.startControllerManager();
    await plane.remove('/api/v1/namespaces/pitfalls');
    await eventually('the namespace to go', async () => !(await plane.find('/api/v1/namespaces/pitfalls')));
    const { items } = await plane.get('/apis/apiregistration.k8s.io/v1/apiservices');
    const ours = items.filter(({ spec }: any) => spec.service);
    t.strictSame(
      ours.map((each: any) => conditionOf(each, 'Available').status),
      ['True', 'True', 'True'],
    );
  });
});
