import t from 'tap';
import { CUSTOM, EXTERNAL, startAdapter } from '../support/adapter.ts';
import { conditionOf } from '../support/admin.ts';
import { hasFields } from '../support/assertions.ts';
import { createAuthority } from '../support/certificates.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { eventually } from '../support/eventually.ts';
import { exchange } from '../support/https.ts';
import { startJsonSource } from '../support/json-source.ts';
import { startReadLoad } from '../support/read-load.ts';
import { metricDefinition } from '../support/workloads.ts';

const RBAC = 'rbac.authorization.k8s.io';
const args = [
  '--allow-egress=127.0.0.0/8',
  '--authentication-token-webhook-cache-ttl=1s',
  '--authorization-webhook-cache-authorized-ttl=1s',
  '--authorization-webhook-cache-unauthorized-ttl=1s',
];
const plane = await startControlPlane({ controllerManager: false });
t.teardown(plane.stop);
const source = await startJsonSource(t);
const adapter = await startAdapter(plane, { args });
const path = (metric = 'orders', namespace = 'shop') => `${EXTERNAL}/namespaces/${namespace}/${metric}`;
const direct = (options: object, url = path()) =>
  exchange(adapter.url + url, { ca: plane.pki.ca.cert, agent: false, ...options });
const bearer = (token: string) => ({ headers: { authorization: `Bearer ${token}` } });

async function grant(name: string, subject: object, resources: string[], group = 'external.metrics.k8s.io') {
  const metadata = { namespace: 'shop', name };
  const roleRef = { apiGroup: RBAC, kind: 'Role', name };
  const binding = { apiVersion: `${RBAC}/v1`, kind: 'RoleBinding', metadata, roleRef, subjects: [subject] };
  const rules = [{ apiGroups: [group], resources, verbs: [group.startsWith('external') ? 'list' : 'get'] }];
  await plane.apply({ apiVersion: `${RBAC}/v1`, kind: 'Role', metadata, rules }, binding);
  return binding;
}

async function reviewsMade(): Promise<number> {
  const lines = (await plane.get('/metrics')).split('\n');
  const counts = lines.filter((line: string) => /^apiserver_request_total.*"subjectaccessreviews"/.test(line));
  return counts.reduce((sum: number, line: string) => sum + Number(line.split(' ').at(-1)), 0);
}

t.test('with nothing to serve, discovery and OpenAPI satisfy the API server and kubectl', async (t) => {
  const resources = await eventually('discovery', async () => {
    const result = await plane.kubectl(['api-resources']);
    return /externalmetrics/.test(result.stdout) && /custom.metrics/.test(result.stdout) && result;
  });
  t.equal(resources.stderr, '');
  const accept = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList';
  await eventually('every version to be current', async () => {
    const { items } = await plane.request('GET', '/apis', undefined, { accept });
    const versions = items
      .filter(({ metadata }: any) => /metrics/.test(metadata.name))
      .flatMap((group: any) => group.versions);
    return versions.length === 3 && versions.every(({ freshness }: any) => freshness === 'Current');
  });
  for (const root of [EXTERNAL, CUSTOM]) {
    const entry = await eventually('OpenAPI v3', async () => (await plane.get('/openapi/v3')).paths[root.slice(1)]);
    const { paths, components } = await plane.get(entry.serverRelativeURL);
    const references = new Set(JSON.stringify(paths).match(/(?<=#\/components\/schemas\/)[^"]+/g));
    t.strictSame([...references], Object.keys(components.schemas), 'every reference resolves');
  }
  const v2 = await eventually('OpenAPI v2', async () => {
    const document = await plane.get('/openapi/v2');
    return document.paths[`${CUSTOM}/{resource}/{name}/{metric}`] && document;
  });
  t.strictSame(
    Object.keys(v2.definitions).filter((name) => /metrics.*_v\d+$/.test(name)),
    [],
    'no definition clashes',
  );
  const protobuf = { accept: 'application/com.github.proto-openapi.spec.v2@v1.0+protobuf' };
  t.equal((await plane.raw('GET', '/openapi/v2', undefined, protobuf)).status, 200, 'the merged document converts');
});

t.test('a definition is served', async (t) => {
  await plane.namespace('shop');
  source.set('orders', 42);
  await plane.apply(metricDefinition('shop', 'orders', { ...source.block('orders'), alwaysActive: true }));
  hasFields(t, await eventually('the value', () => plane.get(path())), { items: [{ value: '42' }] });
  t.match((await plane.kubectl(['get', '--raw', path('nothing')])).stderr, /NotFound.*"nothing".*not defined/);
  hasFields(t, await plane.get(`${path()}?explain=true`), { kind: 'MetricDetailList', items: [{ origin: /orders/ }] });
});

t.test('tokens, certificates and proxied users get what RBAC gives them', async (t) => {
  const token = await plane.serviceAccountToken('shop', 'reader');
  const carol = await plane.pki.clientCa.issue({ commonName: 'carol', organizations: ['cn=ops,dc=example'] });
  const forged = { 'x-remote-user': 'admin', 'x-remote-group': 'system:masters' };
  const asks = [
    (url: string) => direct(bearer(token), url),
    (url: string) => direct({ ...carol, headers: forged }, url),
    (url: string) => adapter.read(url, { user: 'dave', groups: ['cn=ops,dc=example'] }),
  ];
  const statuses = async (url: string) =>
    (await Promise.all(asks.map((ask) => ask(url)))).map(({ status }) => status).join();
  t.equal(await statuses(path()), '403,403,403');
  t.equal((await direct({ headers: forged })).status, 401);
  t.equal((await direct(bearer(`${token}x`))).status, 401);

  const group = { kind: 'Group', name: 'cn=ops,dc=example' };
  const binding = await grant('token', { kind: 'ServiceAccount', name: 'reader' }, ['orders']);
  await grant('ops', group, ['orders']);
  await grant('ops-pods', group, ['pods/rps'], 'custom.metrics.k8s.io');
  await eventually('the grants', async () => (await statuses(path())) === '200,200,200');
  t.equal(await statuses(path('other')), '403,403,403');
  t.equal(await statuses(path('orders', 'default')), '403,403,403');
  t.equal(await statuses(`${CUSTOM}/namespaces/shop/pods/*/rps`), '403,404,404');
  t.equal(await statuses(`${CUSTOM}/namespaces/shop/pods/*/other`), '403,403,403');
  const through = await exchange(plane.url + path(), { ca: plane.pki.ca.cert, ...carol });
  t.equal(through.status, 200, 'a group with commas survives the aggregator');

  await plane.remove(binding);
  await eventually('the revocation', async () => (await statuses(path())) === '403,200,200');
});

t.test('a caller that reads hundreds of names causes no storm of reviews', async (t) => {
  await grant('everything', { kind: 'User', name: 'erin' }, ['*']);
  const read = (metric: string, namespace?: string) =>
    adapter.read(path(metric, namespace), { user: 'erin', groups: [] });
  await eventually('the grant', async () => (await read('orders')).status === 200);
  const [before, startedAt] = [await reviewsMade(), performance.now()];
  const statuses = new Set<number>();
  for (let index = 0; index < 300; index++) statuses.add((await read(`m${index}`)).status);
  const made = (await reviewsMade()) - before;
  t.strictSame(statuses, new Set([404]));
  // Ten grants may be in use, each renewed about once a second.
  t.ok(made > 0 && made <= 20 + (performance.now() - startedAt) / 100, `${made} reviews`);
  t.equal((await read('orders', 'default')).status, 403);
});

t.test("the API server's log has no error about the adapter", async (t) => {
  // Until an APIService is Available, the aggregator answers its own requests with a 503.
  const errors = plane
    .apiServerLog()
    .split('\n')
    .filter((line) => /^[EW]\d/.test(line) && /metrics\.k8s\.io/.test(line));
  t.strictSame(
    errors.filter((line) => !/ResponseCode: 503|the object has been modified/.test(line)),
    [],
  );
});

t.test('the front-proxy CA goes from A to A+B to B with no restart', async (t) => {
  const next = await createAuthority('next-proxy-ca');
  const identity = await next.issue({ commonName: 'front-proxy-client' });
  const headers = { 'x-remote-user': 'admin', 'x-remote-group': 'system:masters' };
  const statuses = async () =>
    [(await adapter.read(path())).status, (await direct({ ...identity, headers })).status].join();
  t.equal(await statuses(), '200,401');
  plane.directory.write('front-proxy-ca.crt', plane.pki.frontProxyCa.cert + next.cert);
  await eventually('both to pass', async () => (await statuses()) === '200,200');
  plane.directory.write('front-proxy.key', identity.key);
  plane.directory.write('front-proxy.crt', identity.cert);
  plane.directory.write('front-proxy-ca.crt', next.cert);
  // The API server only ever adds to the published bundle, so retiring a CA is the administrator's step.
  await eventually('the old one to be refused', async () => {
    const data = { 'requestheader-client-ca-file': next.cert };
    await plane.patch('/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication', { data });
    return (await statuses()) === '401,200';
  });
  hasFields(t, await eventually('reads through the API server', () => plane.get(path())), { items: [{ value: '42' }] });
});

t.test('while reviews cannot be made, a recent caller keeps reading and no one new gets in', async (t) => {
  const [known, stranger] = await Promise.all(
    ['known', 'stranger'].map((name) => plane.serviceAccountToken('shop', name)),
  );
  await grant('accounts', { kind: 'Group', name: 'system:serviceaccounts:shop' }, ['orders']);
  await eventually('the grant', async () => (await direct(bearer(known))).status === 200);
  const load = startReadLoad(() => direct(bearer(known)), 100);
  const goOn = async () => {
    const until = load.reads + 25;
    await eventually('reads well past the TTL', () => load.reads > until);
  };

  const { items } = await plane.get(`/apis/${RBAC}/v1/clusterrolebindings`);
  const { metadata, roleRef, subjects } = items.find(({ roleRef }: any) => roleRef.name === 'system:auth-delegator');
  const binding = {
    apiVersion: `${RBAC}/v1`,
    kind: 'ClusterRoleBinding',
    metadata: { name: metadata.name },
    roleRef,
    subjects,
  };
  await plane.remove(binding);
  await goOn();
  hasFields(t, await direct(bearer(stranger)), { status: 503, text: /system:auth-delegator/ }, 'RBAC withdrawn');
  const apiService = await plane.get('/apis/apiregistration.k8s.io/v1/apiservices/v1beta1.external.metrics.k8s.io');
  t.equal(conditionOf(apiService, 'Available').status, 'True');
  await plane.apply(binding);

  plane.signalApiServer('SIGSTOP');
  await goOn();
  t.equal((await direct(bearer(stranger))).status, 503, 'the API server frozen');
  plane.signalApiServer('SIGCONT');
  await eventually('the stranger to get in', async () => (await direct(bearer(stranger))).status === 200);
  await load.stop();
  t.strictSame([load.failures, [...load.values.keys()]], [[], ['42']]);
});

t.test('a rolling restart under load fails no read', async (t) => {
  const old = await startAdapter(plane, { args: [...args, '--shutdown-delay-duration=2s'] });
  const served = () => old.metric('tidegauge_reads_total');
  await eventually(
    'reads to reach the old replica',
    async () => (await plane.get(path())) && ((await served()) ?? 0) > 0,
  );
  const loads = [1, 2, 3].map(() => startReadLoad(() => plane.raw('GET', path()), 10));
  await adapter.register();
  t.equal(await old.stop(), 0);
  const until = loads[0].reads + 20;
  await eventually('reads after the exit', () => loads[0].reads > until);
  await Promise.all(loads.map((load) => load.stop()));
  t.strictSame(
    loads.flatMap(({ failures }) => failures),
    [],
  );
});
