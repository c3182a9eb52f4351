import { once } from 'node:events';
import { mkdirSync, renameSync, symlinkSync } from 'node:fs';
import { connect as connectTcp } from 'node:net';
import { join } from 'node:path';
import { type ConnectionOptions, connect as connectTls } from 'node:tls';
import t from 'tap';
import { fileCertificates } from '../../../src/api/certificates/files.ts';
import {
  ANONYMOUS_TIMEOUT_MS,
  MAX_ANONYMOUS_CONNECTIONS,
  MAX_HELD_BYTES,
  REQUEST_BYTES,
} from '../../../src/api/connection-limiter.ts';
import type { Answer } from '../../../src/api/provider.ts';
import { readServerOptions, serverFlags } from '../../../src/app/serve/server-flags.ts';
import { Flags } from '../../../src/support/flags.ts';
import { FILE_POLL_MS } from '../../../src/support/follow-files.ts';
import { silentLogger } from '../../../src/support/logger.ts';
import { EXTERNAL } from '../../support/adapter.ts';
import { get, pki, startServer, TIMESTAMP } from '../../support/api-server.ts';
import { hasFields, rejectsWith } from '../../support/assertions.ts';
import type { KeyPair } from '../../support/certificates.ts';
import { eventually } from '../../support/eventually.ts';
import { fakeClock } from '../../support/fake-clock.ts';
import { exchange } from '../../support/https.ts';
import { scratchDirectory } from '../../support/processes.ts';

const METRIC = `${EXTERNAL}/namespaces/shop/m`;
const HTTP1 = { ca: pki.ca.cert, ...pki.proxy, headers: { 'x-remote-user': 'alice' } };
const settingsOf = (...args: string[]) => readServerOptions(new Flags(serverFlags, args));

async function handshake(port: number, options: ConnectionOptions = {}) {
  const socket = connectTls({ host: '127.0.0.1', port, ca: pki.ca.cert, ...options });
  await once(socket, 'secureConnect');
  const seen = { name: socket.getPeerCertificate().subject.CN, alpn: socket.alpnProtocol, cipher: socket.getCipher() };
  socket.destroy();
  return seen;
}

t.test("a volume's symlink swap is served, and a mismatched pair is not", async (t) => {
  const directory = scratchDirectory('certificates');
  t.teardown(directory.remove);
  const at = (name: string) => join(directory.path, name);
  function mount(name: string, { cert, key }: KeyPair): void {
    mkdirSync(at(name));
    directory.write(`${name}/tls.crt`, cert);
    directory.write(`${name}/tls.key`, key);
    symlinkSync(name, at('next'));
    renameSync(at('next'), at('..data'));
  }
  const issue = (commonName: string) => pki.ca.issue({ commonName, hosts: ['127.0.0.1'] });
  const files = { certFile: at('..data/tls.crt'), keyFile: at('..data/tls.key') };
  const warnings: any[] = [];
  const services = { clock: fakeClock(), logger: { ...silentLogger, warn: (fields: object) => warnings.push(fields) } };
  mount('one', await issue('one'));
  const server = await startServer(t, { certificates: fileCertificates(files, services) });
  t.equal((await server.read(METRIC)).status, 200);

  mount('two', await issue('two'));
  await services.clock.advance(FILE_POLL_MS);
  await eventually('the new pair', async () => (await handshake(server.port)).name === 'two');

  mount('three', { ...(await issue('three')), key: pki.serving.key });
  await services.clock.advance(FILE_POLL_MS);
  hasFields(t, await eventually('a warning', () => warnings[0]), { error: /do not match/ });
  t.equal((await handshake(server.port)).name, 'two');
  t.equal((await server.read(METRIC)).status, 200, 'an open connection lives through both');
  t.equal((await exchange(server.url + METRIC, { ...HTTP1, agent: false })).status, 200);
  t.throws(() => fileCertificates(files, services), /must hold a PEM certificate and its key/);
});

t.test('shutdown turns unready, goes on serving for its delay, and finishes the reads under way', async (t) => {
  const { promise: late, resolve } = Promise.withResolvers<Answer>();
  const items = [{ value: '1', timestamp: TIMESTAMP }];
  const read = ({ metric }: { metric: string }) => (metric === 'm' ? { items } : late);
  const server = await startServer(t, { shutdownDelayMs: 5000, provider: { read } });
  await server.read(METRIC);
  await exchange(server.url + METRIC, HTTP1);
  const closed = server.close();
  hasFields(t, await server.read('/readyz'), { status: 503, text: /shutdown/ });
  const reads = [server.read(`${METRIC}2`), exchange(`${server.url + METRIC}2`, HTTP1)];
  await eventually('both reads', () => server.requests.length === 4);
  await server.clock.advance(5000);
  await rejectsWith(t, handshake(server.port), { code: 'ECONNREFUSED' });
  resolve({ items });
  hasFields(t, await Promise.all(reads), [{ status: 200 }, { status: 200 }]);
  await closed;
  t.equal(server.clock.pendingTimers(), 0);
});

t.test('oversized headers are refused, and many groups are not', async (t) => {
  const server = await startServer(t);
  const groups = Array.from({ length: 500 }, (_, index) => `group-${index}`.padEnd(36, '0'));
  const http1 = (more: object) => exchange(server.url + METRIC, { ...HTTP1, headers: { ...HTTP1.headers, ...more } });
  t.equal((await server.read(METRIC, { 'x-remote-group': groups })).status, 200);
  t.equal((await http1({ 'x-remote-group': groups })).status, 200);
  t.equal(server.cluster.reviews[0].groups.length, 501);

  const big = { a: 'x'.repeat(40_000), b: 'x'.repeat(40_000) };
  hasFields(t, await http1(big), { status: 431, body: { kind: 'Status' } });
  await rejectsWith(t, get(server.open(pki.proxy), METRIC, { ...HTTP1.headers, ...big }), { code: /^ERR_HTTP2_/ });
  await rejectsWith(t, get(server.open(pki.proxy), METRIC, { ...HTTP1.headers, a: Array(1100).fill('x') }), {
    code: /^ERR_HTTP2_/,
  });
  t.equal((await server.read(METRIC)).status, 200);
  t.equal(server.requests.length, 3);
});

t.test('slow clients are few and short-lived, and cannot lock a real one out', async (t) => {
  const server = await startServer(t);
  await server.read(METRIC);
  let closed = 0;
  const watch = (socket: NodeJS.Socket) =>
    socket
      .resume()
      .on('error', () => {})
      .on('close', () => closed++);
  for (let count = 0; count < MAX_ANONYMOUS_CONNECTIONS + 40; count++) {
    await once(watch(connectTcp(server.port, '127.0.0.1')), 'connect');
  }
  await eventually('the oldest to be displaced', () => closed === 40);
  const trickling = connectTls({ host: '127.0.0.1', port: server.port, ca: pki.ca.cert });
  await once(watch(trickling), 'secureConnect');
  trickling.write('GET /healthz HTTP/1.1\r\nHost: a');
  const newcomer = server.open(pki.proxy);
  t.equal((await get(newcomer, METRIC, HTTP1.headers)).status, 200);

  await server.clock.advance(ANONYMOUS_TIMEOUT_MS);
  await eventually('all of them to be dropped', () => closed === MAX_ANONYMOUS_CONNECTIONS + 41);
  t.equal((await server.read(METRIC)).status, 200);
  t.equal((await get(newcomer, METRIC, HTTP1.headers)).status, 200);
});

t.test('a flood of streams costs only its own connection', async (t) => {
  const items = Array(10_000).fill({ value: '1', timestamp: TIMESTAMP });
  const server = await startServer(t, { provider: { read: () => ({ items }) } });
  const neverReading = (identity: object, path: string, count: number) => {
    const session = server.open(identity, { initialWindowSize: 0 });
    for (let sent = 0; sent < count; sent++) get(session, path).catch(() => {});
    return session;
  };
  const strangers = Array.from({ length: MAX_HELD_BYTES / REQUEST_BYTES / 512 + 1 }, () =>
    neverReading({}, '/healthz', 512),
  );
  await eventually('a stranger to be dropped', () => strangers.some(({ destroyed }) => destroyed));
  for (const session of strangers) session.destroy();

  const carol = await pki.clientCa.issue({ commonName: 'carol' });
  const polite = server.open(carol);
  for (let count = 0; count < 45; count++) await get(polite, METRIC);
  const members = [1, 2].map(() => neverReading(carol, METRIC, 25));
  await eventually('an authorized client to be dropped', () => members.some(({ destroyed }) => destroyed));
  t.equal((await get(polite, METRIC)).status, 200, 'what has been read no longer counts');
  items.length = 1;

  const resetting = server.open(pki.proxy);
  await get(resetting, METRIC, HTTP1.headers);
  await eventually('a client that resets its streams to be dropped', async () => {
    for (let count = 0; count < 500 && !resetting.destroyed && !resetting.closed; count++) {
      resetting
        .request({ ':path': METRIC, ...HTTP1.headers })
        .on('error', () => {})
        .close(8);
    }
    return resetting.destroyed || resetting.closed;
  });
  t.equal((await server.read(METRIC)).status, 200);
});

t.test('the TLS flags take effect', async (t) => {
  const suites = 'TLS_AES_128_GCM_SHA256, tls_ecdhe_ecdsa_with_chacha20_poly1305_sha256,TLS_RSA_WITH_AES_128_CBC_SHA';
  const { transport } = settingsOf(`--tls-cipher-suites=${suites}`, '--disable-http2');
  const { port } = await startServer(t, { transport });
  hasFields(t, await handshake(port, { maxVersion: 'TLSv1.2', ALPNProtocols: ['h2', 'http/1.1'] }), {
    alpn: 'http/1.1',
    cipher: { name: 'ECDHE-ECDSA-CHACHA20-POLY1305' },
  });
  hasFields(t, await handshake(port), { cipher: { version: 'TLSv1.3' } });

  const strict = await startServer(t, { transport: settingsOf('--tls-min-version=versiontls13').transport });
  await rejectsWith(t, handshake(strict.port, { maxVersion: 'TLSv1.2' }), {
    code: 'ERR_SSL_TLSV1_ALERT_PROTOCOL_VERSION',
  });
  await t.rejects(startServer(t, { port }), /cannot listen on .*--secure-port/);
});

t.test('flags have the documented defaults, and bad ones name their fix', async (t) => {
  hasFields(t, settingsOf(), { port: 10250, apis: { custom: true, external: true }, auth: { graceMs: 300_000 } });
  t.strictSame(
    settingsOf('--requestheader-client-ca-file=ca', '--requestheader-group-headers=X-A,X-B').auth?.frontProxy,
    {
      caFile: 'ca',
      allowedNames: [],
      headers: { username: ['x-remote-user'], uid: [], group: ['x-a', 'x-b'], extraPrefixes: ['x-remote-extra-'] },
    },
  );
  t.throws(() => settingsOf('--tls-cert-file=a'), /set both/);
  t.throws(() => settingsOf('--tls-cipher-suites=TLS_NOPE'), /cannot offer "TLS_NOPE"/);
  t.throws(() => settingsOf('--secure-port=1.5'), /whole number/);
  t.throws(() => settingsOf('--enable-custom-metrics-api=false', '--enable-external-metrics-api=no'), /enable one/);
});
