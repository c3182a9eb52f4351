import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import t, { type Test } from 'tap';
import type { KubeClient } from '../../src/kube/client.ts';
import { connect } from '../../src/kube/connect.ts';
import { createEventRecorder } from '../../src/kube/events.ts';
import { startElection } from '../../src/kube/lease.ts';
import { createWatcher } from '../../src/kube/reflector.ts';
import { createRestMapper } from '../../src/kube/rest-mapper.ts';
import { createStatusWriter } from '../../src/kube/status-writer.ts';
import { systemClock as clock } from '../../src/support/clock.ts';
import { silentLogger as logger } from '../../src/support/logger.ts';
import { hasFields } from '../support/assertions.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { consistently, eventually } from '../support/eventually.ts';
import { fakeClock } from '../support/fake-clock.ts';
import { recordingLogger } from '../support/recording-logger.ts';
import { switchedLeadership } from '../support/scripted-client.ts';

t.setTimeout(420_000);

const plane = await startControlPlane({ controllerManager: false });
const admin = await connect({ kubeconfig: plane.kubeconfig, env: {}, clock });
t.teardown(async () => {
  admin.close();
  await plane.stop();
});

const CONFIG_MAPS = { group: '', versions: ['v1'], plural: 'configmaps', kind: 'ConfigMap', namespaced: true };

const configMap = (namespace: string, name: string, value = '1') => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace, name },
  data: { value },
});

function customResource(kind: string) {
  const plural = `${kind.toLowerCase()}s`;
  const group = `${plural}.example.com`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1', served: true, storage: true, schema, subresources: { status: {} } }];
  return {
    resource: { group, version: 'v1', versions: ['v2', 'v1'], plural, kind, namespaced: true },
    object: { apiVersion: `${group}/v1`, kind, metadata: { namespace: 'default', name: 'one' } },
    crd: {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `${plural}.${group}` },
      spec: { group, scope: 'Namespaced', names: { kind, plural }, versions },
    },
  };
}

async function grant(name: string, rules: object[]) {
  const apiVersion = 'rbac.authorization.k8s.io/v1';
  const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name };
  const subjects = [{ kind: 'ServiceAccount', namespace: 'default', name }];
  await plane.apply(
    { apiVersion, kind: 'ClusterRole', metadata: { name }, rules },
    { apiVersion, kind: 'ClusterRoleBinding', metadata: { name }, roleRef, subjects },
  );
}

async function clientWith(t: Test, name: string, rules: object[]) {
  await grant(name, rules);
  const client = await connect({ kubeconfig: await plane.serviceAccountKubeconfig('default', name), env: {}, clock });
  t.teardown(() => client.close());
  return client;
}

function watch(t: Test, client: KubeClient, options: object) {
  const changes: string[] = [];
  const watcher = createWatcher({ client, clock, logger });
  t.teardown(watcher.stop);
  const cache = watcher.watch({
    resource: CONFIG_MAPS,
    trim: (raw: any) => raw,
    onChange: (next, previous) => changes.push(`${next ? 'put' : 'gone'} ${(next ?? previous).metadata.name}`),
    ...options,
  });
  return { cache, changes, until: (state: string) => eventually(state, () => cache.state === state) };
}

await t.test('while the API server is up', async (t) => {
  t.jobs = 12;

  t.test('a list of several pages is followed by its changes, in the chosen namespaces', async (t) => {
    await Promise.all(['paged', 'beside', 'unwatched'].map((name) => plane.namespace(name)));
    const create = (namespace: string, name: string) =>
      plane.request('POST', `/api/v1/namespaces/${namespace}/configmaps`, configMap(namespace, name));
    await Promise.all(Array.from({ length: 230 }, (_, index) => create('paged', `n${index}`)));
    await Promise.all([create('beside', 'b'), create('unwatched', 'u')]);
    const { cache, until } = watch(t, admin, { namespaces: ['paged', 'beside'] });
    await until('synced');
    t.equal([...cache.all()].length, 231);
    await plane.apply(configMap('paged', 'n1', 'é'.repeat(200_000)));
    await plane.remove(configMap('beside', 'b'));
    await eventually('both', () => !cache.get('beside', 'b') && cache.get('paged', 'n1').data.value !== '1');
    t.ok(cache.get('paged', 'n1').data.value === 'é'.repeat(200_000), 'characters survive chunk boundaries');
  });

  t.test('a metadata-only watch carries no data, and the real type', async (t) => {
    await plane.apply(configMap(await plane.namespace('bare'), 'listed'));
    const { cache, until } = watch(t, admin, { namespaces: ['bare'], metadataOnly: true });
    await until('synced');
    await plane.apply(configMap('bare', 'watched'));
    await eventually('the second', () => cache.get('bare', 'watched'));
    t.strictSame(
      [...cache.all()].map(({ apiVersion, kind, data }) => [apiVersion, kind, data]),
      Array(2).fill(['v1', 'ConfigMap', undefined]),
    );
  });

  t.test('a CRD may come and go, in a version that is not the first choice', async (t) => {
    const { resource, crd, object } = customResource('Comet');
    const { cache, changes, until } = watch(t, admin, { resource });
    await until('absent');
    t.equal(cache.problem, undefined);
    await plane.apply(crd, object);
    await eventually('the object', () => cache.state === 'synced' && cache.get('default', 'one'));
    t.equal(cache.get('default', 'one').apiVersion, object.apiVersion);
    await plane.remove(crd);
    await until('absent');
    t.strictSame(changes, ['put one', 'gone one']);
  });

  t.test('a forbidden list names the permission, and works once that is granted', async (t) => {
    const client = await clientWith(t, 'denied', []);
    const missing = watch(t, client, { resource: customResource('Ghost').resource });
    const { cache, until } = watch(t, client, { namespaces: ['default'] });
    t.match(
      await eventually('a problem', () => cache.problem),
      /list and watch on configmaps in the namespace default/,
    );
    t.equal(cache.state, 'syncing');
    await missing.until('absent');
    await grant('denied', [{ apiGroups: [''], resources: ['configmaps'], verbs: ['list', 'watch'] }]);
    await until('synced');
    t.equal(cache.problem, undefined);
  });

  t.test('a role that may list but not watch still sees changes', async (t) => {
    const client = await clientWith(t, 'lister', [{ apiGroups: [''], resources: ['configmaps'], verbs: ['list'] }]);
    const { cache, until } = watch(t, client, { namespaces: [await plane.namespace('polled')] });
    await until('synced');
    await plane.apply(configMap('polled', 'late'));
    await eventually('the object', () => cache.get('polled', 'late'));
    t.strictSame([cache.state, cache.problem], ['synced', undefined]);
  });

  t.test('the mapper finds kinds and resources, new ones too, beside an aggregated API that hangs', async (t) => {
    const hung = createServer((socket) => void socket.unref().on('error', () => {}));
    await once(hung.listen(0, '127.0.0.1').unref(), 'listening');
    const { port } = hung.address() as AddressInfo;
    await plane.registerApiService({ group: 'hung.example.com', version: 'v1', port, service: 'hung', wait: false });
    const older: KubeClient = Object.assign(Object.create(null), {
      request: (request: any) => admin.request({ ...request, accept: undefined }),
    });
    const { crd, object } = customResource('Meteor');
    const mappers = [admin, older].map((client) => createRestMapper({ client, clock }));
    for (const mapper of mappers) {
      hasFields(t, await mapper.forKind('apps/v1beta9', 'Deployment'), { version: 'v1', plural: 'deployments' });
      hasFields(t, await mapper.forKind('autoscaling/v1', 'HorizontalPodAutoscaler'), { version: 'v1' });
      hasFields(t, await mapper.forResource('node'), { group: '', kind: 'Node', namespaced: false });
      hasFields(t, await mapper.forResource('ingresses'), { group: 'networking.k8s.io', namespaced: true });
      t.equal(await mapper.forResource('pods', 'apps'), undefined);
      t.equal(await mapper.forResource('meteors'), undefined);
    }
    await plane.apply(crd);
    for (const mapper of mappers) {
      hasFields(t, await eventually('the kind', () => mapper.forKind(object.apiVersion, 'Meteor')), {
        plural: 'meteors',
      });
    }
    await plane.remove('/apis/apiregistration.k8s.io/v1/apiservices/v1.hung.example.com');
  });

  t.test('one candidate leads, and hands the Lease over when it stops', async (t) => {
    const candidates = ['a', 'b', 'c'].map((identity) =>
      startElection({ client: admin, clock, logger, namespace: 'default', name: 'contest', identity }),
    );
    t.teardown(() => Promise.all(candidates.map((candidate) => candidate.stop())));
    const leaders = () => candidates.filter((candidate) => candidate.isLeader());
    const first = await eventually('a leader', () => leaders()[0]);
    await eventually('the others to know', () => candidates.filter((each) => each.hasOtherLeader()).length === 2);
    await consistently('at most one leader', () => leaders().length <= 1);
    await first.stop();
    t.not(await eventually('a successor', () => leaders()[0]), first);
    await Promise.all(candidates.map((candidate) => candidate.stop()));
    const { spec } = await plane.get('/apis/coordination.k8s.io/v1/namespaces/default/leases/contest');
    t.equal(spec.holderIdentity, '');
    t.ok(spec.leaseTransitions >= 1);
  });

  for (const group of ['events.k8s.io', '']) {
    t.test(`repeated Events become one series, across leaders, with a role for "${group}" alone`, async (t) => {
      const namespace = await plane.namespace(group ? 'events' : 'core-events');
      const client = await clientWith(t, namespace, [
        { apiGroups: [group], resources: ['events'], verbs: ['create', 'patch'] },
      ]);
      const event = {
        regarding: { apiVersion: 'v1', kind: 'ConfigMap', namespace, name: 'a'.repeat(253) },
        related: { apiVersion: 'v1', kind: 'Secret', namespace, name: 'b' },
        type: 'Warning' as const,
        reason: 'Broken',
        action: 'Collect',
        note: '€'.repeat(2000),
      };
      for (const expected of [3, 6]) {
        const time = fakeClock(Date.now());
        const recorder = createEventRecorder({
          client,
          clock: time,
          logger,
          leadership: switchedLeadership(),
          instance: 'x',
        });
        await eventually(`a count of ${expected}`, async () => {
          if (time.monotonic() === 0) for (let repeat = 0; repeat < 3; repeat++) recorder.record(event);
          await time.advance(10_000);
          const [written] = await plane.events(namespace);
          return (written.series?.count ?? written.deprecatedCount) === expected;
        });
        recorder.stop();
      }
      const events = await plane.events(namespace);
      t.equal(events.length, 1);
      hasFields(t, events[0], { reason: 'Broken', related: { name: 'b' }, note: /^€{340}\.\.\.$/ });
    });
  }

  t.test('status is written with update where patch is forbidden', async (t) => {
    const { resource, crd, object } = customResource('Beacon');
    await plane.apply(crd, object);
    await plane.patch(object, { status: { kept: 1, dropped: 2 } }, 'status');
    const client = await clientWith(t, 'updater', [
      { apiGroups: [resource.group], resources: ['beacons'], verbs: ['get'] },
      { apiGroups: [resource.group], resources: ['beacons/status'], verbs: ['update'] },
    ]);
    const writer = createStatusWriter({ client, clock, logger, leadership: switchedLeadership(), writesPerSecond: 10 });
    t.teardown(writer.stop);
    writer.request({ resource, ...object.metadata }, 'state', () => ({ status: { dropped: null, added: 3 } }));
    await eventually('the write', async () => (await plane.get(object)).status.added);
    t.strictSame((await plane.get(object)).status, { kept: 1, added: 3 });
  });
});

await t.test('caches keep their objects through an outage, and catch up after it', async (t) => {
  await plane.namespace('outage');
  const { resource, crd, object } = customResource('Anchor');
  await plane.apply(crd, object, configMap('outage', 'kept'), configMap('outage', 'doomed'));
  const { cache, changes, until } = watch(t, admin, { namespaces: ['outage'] });
  const custom = watch(t, admin, { resource });
  const log = recordingLogger();
  const election = startElection({ client: admin, clock, logger: log, namespace: 'outage', name: 'l', identity: 'a' });
  await Promise.all([until('synced'), custom.until('synced'), eventually('leading', () => election.isLeader())]);

  await plane.killApiServer();
  t.match(await eventually('a problem', () => cache.problem), /cannot (watch|list) configmaps/);
  t.strictSame([cache.state, [...cache.all()].length], ['synced', 2]);
  // Straight from etcd, so that no watch can have seen it go.
  const key = Buffer.from('/registry/configmaps/outage/doomed').toString('base64');
  await fetch(`${plane.etcdUrl}/v3/kv/deleterange`, { method: 'POST', body: JSON.stringify({ key }) });
  await eventually('leading to end', () => log.said('stopped leading').length);

  await plane.restartApiServer();
  await plane.apply(configMap('outage', 'new'));
  await eventually('recovery', () => cache.get('outage', 'new') && !cache.get('outage', 'doomed') && !cache.problem);
  await eventually('the others to recover', () => !custom.cache.problem && election.isLeader());
  t.strictSame(changes.slice(2).sort(), ['gone doomed', 'put new'], 'what did not change is not announced again');
  t.strictSame(custom.changes, ['put one']);
  await election.stop();
});
