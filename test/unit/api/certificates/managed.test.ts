import { X509Certificate } from 'node:crypto';
import t from 'tap';
import { getExpiry, isSignedBy } from '../../../../src/api/certificates/generation.ts';
import { issue } from '../../../../src/api/certificates/issue.ts';
import { FORMAT_ANNOTATION, toSecretData } from '../../../../src/api/certificates/keyring.ts';
import { certificateFlags, startCertificates } from '../../../../src/app/serve/certificates.ts';
import { serverFlags } from '../../../../src/app/serve/server-flags.ts';
import { KubeError, type KubeRequest } from '../../../../src/kube/client.ts';
import { Flags } from '../../../../src/support/flags.ts';
import { silentLogger } from '../../../../src/support/logger.ts';
import { hasFields } from '../../../support/assertions.ts';
import { fakeClock } from '../../../support/fake-clock.ts';
import { decode, encode } from '../../../support/installed.ts';

const SERVICE = { name: 'tidegauge', namespace: 'tidegauge' };
const [MINUTE, DAY] = [60_000, 86_400_000];

/** One Secret and one APIService with conditional writes, for the months that the real API server cannot be given. */
function world(t: any) {
  const clock = fakeClock();
  const state: any = {
    secret: undefined,
    apiService: { metadata: { name: 'x' }, spec: { service: SERVICE } },
    refuse: () => 0,
  };
  const warnings: string[] = [];
  let version = 0;
  function answer({ method = 'GET', path, body }: KubeRequest & { body?: any }) {
    const refusal = state.refuse(method, path);
    if (refusal) throw new KubeError(refusal, '', `refused with ${refusal}`);
    if (method === 'PATCH') return Object.assign(state.apiService.spec, body.spec);
    if (method === 'GET') {
      const found = path.includes('/secrets/') ? state.secret : path.includes('.external.') && state.apiService;
      if (!found) throw new KubeError(404, 'NotFound', path);
      return found;
    }
    if (body.metadata.resourceVersion !== state.secret?.metadata.resourceVersion) throw new KubeError(409, '', path);
    state.secret = { ...body, metadata: { ...body.metadata, resourceVersion: String(++version) } };
    return state.secret;
  }
  async function start(args: string[] = [], signal?: AbortSignal) {
    const source = await startCertificates({
      flags: new Flags([...serverFlags, ...certificateFlags], args),
      client: { request: async (request: KubeRequest) => structuredClone(answer(request)) } as any,
      watcher: { watch: () => ({ stop() {} }) } as any,
      logger: { ...silentLogger, warn: (fields, message) => warnings.push(`${fields.problem}: ${message}`) },
      clock,
      namespace: 'tidegauge',
      signal,
    });
    t.teardown(() => source.stop());
    return source;
  }
  /** Issuing takes real time, during which the replica has no timer. */
  async function pass(ms: number, replicas = 1, check = () => {}): Promise<void> {
    for (let passed = 0; passed < ms; passed += 10_000) {
      while (clock.pendingTimers() < replicas) await clock.advance(0);
      await clock.advance(10_000);
      check();
    }
  }
  const trusted = (source: { current(): { cert: string } }) =>
    isSignedBy(source.current().cert, decode(state.apiService.spec.caBundle));
  return { clock, state, warnings, start, pass, trusted };
}

t.test('a certificate names the Service, cannot sign, and the key of its CA is kept nowhere', async (t) => {
  const { start, state, clock, trusted } = world(t);
  const source = await start();
  const leaf = new X509Certificate(source.current().cert);
  t.ok(leaf.checkHost('tidegauge.tidegauge.svc'));
  t.notOk(leaf.ca);
  t.equal(leaf.validToDate.getTime(), clock.now() + 365 * DAY);
  t.strictSame(Object.keys(state.secret.data), ['ca.crt', 'tls.crt', 'tls.key']);
  t.ok(trusted(source));
});

t.test('racing replicas agree, and are trusted at every moment of a rotation', async (t) => {
  const { start, clock, pass, trusted, state } = world(t);
  let started = 0;
  const starting = Promise.all([1, 2, 3].map(() => start().finally(() => started++)));
  while (started < 3) await clock.advance(10);
  const replicas = await starting;
  const certificates = () => new Set(replicas.map((replica) => replica.current().cert));
  const [first, ...others] = certificates();
  t.strictSame(others, []);
  clock.jumpWall(243 * DAY);
  await pass(20 * MINUTE, 3);
  t.strictSame([...certificates()], [first], 'not before two thirds of its life');
  clock.jumpWall(DAY);
  let untrusted = 0;
  await pass(40 * MINUTE, 3, () => void (untrusted += Number(!replicas.every(trusted))));
  t.equal(untrusted, 0);
  t.equal(certificates().size, 1);
  t.notOk(isSignedBy(first, decode(state.apiService.spec.caBundle)), 'the old CA is no longer trusted');
});

t.test('while caBundle cannot be patched, the trusted certificate stays until it expires', async (t) => {
  const { start, clock, pass, trusted, state, warnings } = world(t);
  const source = await start();
  state.refuse = (method: string) => method === 'PATCH' && 403;
  clock.jumpWall(300 * DAY);
  await pass(60 * MINUTE);
  t.ok(trusted(source));
  t.equal(warnings.length, 1, 'it says so once');
  state.refuse = () => 0;
  await pass(20 * MINUTE);
  t.ok(trusted(source));
  t.ok(getExpiry(source.current() as any) > clock.now() + 364 * DAY);
});

t.test('a certificate that expired while the cluster was off is replaced at once', async (t) => {
  const { start, clock, pass, trusted } = world(t);
  (await start()).stop();
  clock.jumpWall(400 * DAY);
  const source = await start();
  await pass(10_000);
  t.ok(trusted(source));
  t.ok(getExpiry(source.current() as any) > clock.now());
});

t.test("a damaged Secret is rewritten, as is one for another namespace's Service", async (t) => {
  const elsewhere = await issue({ ...SERVICE, namespace: 'other' }, Date.now() + DAY);
  for (const data of [undefined, { 'tls.crt': encode('garbage') }, toSecretData({ current: elsewhere })]) {
    const { start, state, trusted } = world(t);
    state.secret = { metadata: { resourceVersion: '0', annotations: { [FORMAT_ANNOTATION]: '1' } }, data };
    const source = await start();
    t.ok(trusted(source) && new X509Certificate(source.current().cert).checkHost('tidegauge.tidegauge.svc'));
  }
});

t.test("a later release's Secret is served where it can be read, and never changed", async (t) => {
  const metadata = { resourceVersion: '0', annotations: { [FORMAT_ANNOTATION]: '2' } };
  const readable = world(t);
  const current = await issue(SERVICE, readable.clock.now() + DAY);
  readable.state.secret = { metadata, data: toSecretData({ current }) };
  t.equal((await readable.start()).current().cert, current.cert);

  const strange = world(t);
  strange.state.secret = { metadata, data: {} };
  await strange.start();
  t.match(strange.warnings[0], /not written by this release.*delete it.*from memory/);
  for (const { pass, state } of [readable, strange]) {
    await pass(20 * MINUTE);
    t.equal(state.secret.metadata.resourceVersion, '0');
  }
});

t.test('a forbidden Secret means a certificate from memory, until the permission arrives', async (t) => {
  const { start, state, pass, trusted, warnings } = world(t);
  state.refuse = () => 403;
  const source = await start();
  await pass(10 * MINUTE);
  hasFields(t, warnings, [/refused with 403.*from memory/]);
  t.equal(warnings.length, 1);
  let changes = 0;
  source.subscribe(() => changes++);
  state.refuse = () => 0;
  await pass(2 * MINUTE);
  t.ok(trusted(source));
  t.equal(changes, 1);
});

t.test('an API server that is down is waited for, unless the process is told to stop', async (t) => {
  const { start, state, pass, trusted } = world(t);
  state.refuse = () => 503;
  const stopping = new AbortController();
  const [patient, stopped] = [start(), start([], stopping.signal)];
  await pass(MINUTE, 2);
  stopping.abort();
  await t.rejects(stopped, /stopped while waiting/);
  state.refuse = () => 0;
  await pass(20_000);
  t.ok(trusted(await patient));
});

t.test("the operator's files win, and need no API server", async (t) => {
  const { start, state } = world(t);
  const { cert, key } = await issue(SERVICE, Date.now() + DAY);
  const directory = t.testdir({ 'apiserver.crt': cert, 'apiserver.key': key, empty: {} });
  const files = [`--tls-cert-file=${directory}/apiserver.crt`, `--tls-private-key-file=${directory}/apiserver.key`];
  for (const args of [files, [`--cert-dir=${directory}`]]) t.equal((await start(args)).current().cert, cert);
  t.equal(state.secret, undefined);
  t.not((await start([`--cert-dir=${directory}/empty`])).current().cert, cert);
  await t.rejects(start(['--certificate-lifetime=1s']), /from 10s to/);
  await t.rejects(start(['--service-name=a.b.svc']), /name alone/);
});
