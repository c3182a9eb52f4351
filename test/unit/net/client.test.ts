import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { type AddressInfo, connect, createServer } from 'node:net';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import t from 'tap';
import { parseCidr } from '../../../src/net/egress-policy.ts';
import { jsonOf, statusError } from '../../../src/net/failures.ts';
import { tenantBackend } from '../../../src/net/make-backend.ts';
import { proxyChooser } from '../../../src/support/proxy.ts';
import { hasFields } from '../../support/assertions.ts';
import { createAuthority } from '../../support/certificates.ts';
import { eventually } from '../../support/eventually.ts';
import { fakeClock } from '../../support/fake-clock.ts';
import { failure, listen, testBackend, testServices } from '../../support/services.ts';

const signal = AbortSignal.timeout(120_000);
const ok = (_request: unknown, response: ServerResponse) => response.end('ok');
const SECRETS = { auth: { type: 'bearer', token: 'CANARY' }, headers: { 'X-Key': 'CANARY' } } as const;
const loopback = async () => [{ address: '127.0.0.1', family: 4 }];

t.test('statuses and bodies become errors that quote nothing', async (t) => {
  const reasons = {
    401: 'SourceUnauthorized',
    403: 'SourceUnauthorized',
    429: 'RateLimited',
    404: 'QueryRejected',
    502: 'SourceUnreachable',
    504: 'SourceTimeout',
    304: 'BadResponse',
    200: 'BadResponse',
  };
  for (const [status, reason] of Object.entries(reasons)) {
    const error = await failure(() => jsonOf({ status: Number(status), headers: {}, body: 'CANARY' }, 'the source'));
    t.equal(error.reason, reason, status);
    t.notMatch(error.message, /CANARY/);
  }
  const wait = (text: string) =>
    statusError({ status: 429, headers: { 'retry-after': text, date: 'Mon, 05 Jan 2026 12:00:00 GMT' } }, 's')
      .retryAfterMs;
  t.strictSame(['20', 'Mon, 05 Jan 2026 12:00:30 GMT', 'soon', '', '99999999'].map(wait), [
    20_000,
    30_000,
    undefined,
    undefined,
    3_600_000,
  ]);
});

t.test('the size limit counts decompressed bytes, and stops an endless body', async (t) => {
  let endlessClosed = false;
  const { url } = await listen(t, (request, response) => {
    const bodies: Record<string, [string, Buffer]> = {
      '/gzip': ['gzip', gzipSync('small')],
      '/br': ['br', brotliCompressSync('small')],
      '/bomb': ['gzip', gzipSync(Buffer.alloc(2 ** 21))],
      '/broken': ['gzip', Buffer.from('CANARY')],
    };
    const [encoding, body] = bodies[request.url] ?? [];
    if (encoding) return response.setHeader('content-encoding', encoding).end(body);
    const pump = () => {
      while (response.write(Buffer.alloc(65_536)));
    };
    response.on('drain', pump).on('close', () => (endlessClosed = true));
    pump();
  });
  const { http } = testServices(t, { maxBytes: 2 ** 20 });
  const get = (path: string) => http.request({ backend: testBackend(url), path, signal });
  t.equal((await get('/gzip')).body, 'small');
  t.equal((await get('/br')).body, 'small');
  for (const path of ['/bomb', '/endless'])
    hasFields(t, await failure(get(path)), { reason: 'LimitExceeded', what: /1 MiB/ });
  hasFields(t, await failure(get('/broken')), { reason: 'BadResponse', what: /broken compression/ });
  await eventually('the endless body to be dropped', () => endlessClosed);
});

t.test('a trickling, a cut and a silent answer are errors, never a short body', async (t) => {
  const { url } = await listen(t, (request, response) => {
    if (request.url === '/trickle') response.write('1');
    if (request.url === '/cut') response.writeHead(200, { 'content-length': 5 }).write('1', () => response.destroy());
  });
  const { http } = testServices(t);
  const backend = testBackend(url);
  for (const path of ['/trickle', '/silent']) {
    hasFields(t, await failure(http.request({ backend, path, signal: AbortSignal.timeout(300) })), {
      reason: 'SourceTimeout',
    });
  }
  hasFields(t, await failure(http.request({ backend, path: '/cut', signal })), { reason: 'SourceUnreachable' });
});

t.test('credentials do not cross a redirect, and its target is checked', async (t) => {
  const other = await listen(t, ok);
  const denied = await listen(t, ok, { host: '127.0.0.2' });
  const places: Record<string, string> = {
    '/other': other.url,
    '/denied': denied.url,
    '/same': '/end',
    '/same?team=shop': '/end',
    '/loop': '/loop',
    '/file': 'file:///x',
  };
  const first = await listen(t, ({ url }, response) =>
    places[url] ? response.writeHead(307, { location: places[url] }).end() : response.end('end'),
  );
  const { http } = testServices(t, { deny: [parseCidr('127.0.0.2')] });
  const backend = testBackend(first.url, { ...SECRETS, owner: 'operator' });
  const post = (path: string) =>
    http.request({ backend, path, signal, method: 'POST', body: 'q', headers: { 'dd-api-key': 'CANARY' } });
  t.equal((await post('/other')).body, 'ok');
  t.match((await failure(post('/same'))).what, /redirected within its server/, 'it would be asked as no tenant');
  const scoped = testBackend(`${first.url}/?team=shop`, { owner: 'operator' });
  t.match((await failure(http.request({ backend: scoped, path: '/same', signal }))).what, /within its server/);
  const plain = testBackend(first.url, { auth: SECRETS.auth, owner: 'operator' });
  t.equal((await http.request({ backend: plain, path: '/same', signal })).body, 'end');
  t.equal(other.requests[0]?.body, 'q');
  hasFields(t, first.requests[0]?.headers, {
    authorization: 'Bearer CANARY',
    'x-key': 'CANARY',
    'dd-api-key': 'CANARY',
  });
  t.notMatch(JSON.stringify([other.requests, first.requests.at(-1)]), /CANARY/);
  hasFields(t, await failure(post('/denied')), { reason: 'EgressDenied' });
  const locked = await listen(t, (_request, response) => response.writeHead(401).end());
  places['/locked'] = locked.url;
  t.match((await failure(post('/locked'))).fix, /no login follows a redirect/);
  t.match((await failure(http.request({ backend: plain, path: '/loop', signal }))).what, /more than 5 times/);
  t.match((await failure(post('/file'))).what, /unusable address/);
  t.strictSame([denied.requests.length, other.requests.length], [0, 1]);
});

t.test("the operator's credentials stay below the operator's URL", async (t) => {
  const [own, other] = [await listen(t, ok), await listen(t, ok)];
  const { http } = testServices(t);
  const backend = testBackend(`${own.url}/select/1?extra_label=team%3Da`, { ...SECRETS, owner: 'operator' });
  await http.request({
    backend,
    url: `${own.url}/select/1/x?extra_label=team%3Db`,
    headers: { 'x-key': 'mine' },
    signal,
  });
  hasFields(
    t,
    own.requests.pop(),
    { url: '/select/1/x?extra_label=team%3Da', headers: { 'x-key': 'CANARY' } },
    "and the backend's settings win",
  );
  await http.request({ backend, path: '/queues/%2F/a..b', signal });
  hasFields(t, own.requests.pop(), {
    url: '/select/1/queues/%2F/a..b?extra_label=team%3Da',
    headers: { 'x-key': 'CANARY' },
  });
  const outside = ['/select/2', '/select/10', '/select/1/../2', '/select/1/..%2f2', '/select/1/%252e%252e/2'];
  for (const url of [other.url, ...outside.map((path) => own.url + path)]) await http.request({ backend, url, signal });
  t.match((await failure(http.request({ backend, path: '/../2', signal }))).what, /leads out of/);
  t.match((await failure(http.request({ backend, url: other.url, toPod: true, signal }))).what, /towards pods/);
  const enforced = { ...backend, prometheus: { enforceNamespaceLabel: 'namespace' } };
  t.match((await failure(http.request({ backend: enforced, path: '/federate', signal }))).what, /only PromQL/);
  t.equal(own.requests.length + other.requests.length, 6);
  t.notMatch(JSON.stringify([own.requests, other.requests]), /CANARY/);
  const strict = testServices(t, { allowLoopback: false }).http;
  hasFields(
    t,
    await failure(strict.request({ backend, url: other.url, signal })),
    { reason: 'EgressDenied' },
    'nor does its standing go along',
  );
});

t.test('a login in a URL is sent, and is in no error; headers stay text', async (t) => {
  const server = await listen(t, (request, response) => response.writeHead(401).end(request.headers.authorization));
  const { http } = testServices(t);
  const backend = tenantBackend(`http://demo:CANARY@127.0.0.1:${server.port}/q?key=CANARY`, 'endpoint');
  const response = await http.request({ backend, signal });
  t.equal(response.body, `Basic ${btoa('demo:CANARY')}`);
  const errors = [await failure(() => jsonOf(response, backend.name))];
  for (const headers of [{ a: 'CANARY\r\nx: y' }, { 'a b': 'CANARY' }, { Host: 'CANARY' }, { 'Content-Length': '0' }]) {
    errors.push(await failure(http.request({ backend: { ...backend, headers: headers as never }, signal })));
  }
  errors.push(await failure(http.request({ backend: testBackend('redis://u:CANARY@127.0.0.1'), signal })));
  t.notMatch(errors.join(), /CANARY/);
  t.equal(server.requests.length, 1);
});

t.test('failover goes in order, passes over a URL that hung, and comes back', async (t) => {
  const clock = fakeClock();
  let state: 'up' | 'broken' | 'hung' | 'refusing' = 'up';
  const primary = await listen(
    t,
    (_request, response) =>
      state !== 'hung' && response.writeHead({ up: 200, broken: 503, refusing: 400 }[state]).end('primary'),
  );
  const secondary = await listen(t, (_request, response) => response.end('secondary'));
  const cut = await listen(t, (_request, response) => response.destroy());
  const { http } = testServices(t, { clock });
  const backend = testBackend([cut.url, primary.url, secondary.url]);
  const ask = async (deadline = signal) => (await http.request({ backend, signal: deadline })).body;
  t.equal(await ask(), 'primary');
  state = 'refusing';
  t.equal(await ask(), 'primary', 'a refusal is final');
  state = 'broken';
  t.equal(await ask(), 'secondary');
  await clock.advance(30_000);
  state = 'hung';
  const deadline = new AbortController();
  const hanging = failure(ask(deadline.signal));
  await eventually('the request', () => primary.requests.length === 4);
  deadline.abort();
  hasFields(t, await hanging, { reason: 'SourceTimeout' });
  t.equal(await ask(), 'secondary');
  state = 'up';
  await clock.advance(30_000);
  t.equal(await ask(), 'primary');
});

t.test('connections are kept, replaced when the server has dropped them, and closed when idle', async (t) => {
  const clock = fakeClock();
  const { server, url, requests } = await listen(t, (_request, response) =>
    requests.length === 3 ? response.destroy() : response.end('ok'),
  );
  server.keepAliveTimeout = 600_000;
  const count = { opened: 0, closed: 0 };
  server.on('connection', (socket) => {
    count.opened++;
    socket.on('close', () => count.closed++);
  });
  const { http } = testServices(t, { clock });
  for (let round = 0; round < 4; round++)
    t.equal((await http.request({ backend: testBackend(url), signal })).body, 'ok');
  t.equal(count.opened, 2);
  await clock.advance(120_000);
  await eventually('the pool to close', () => count.closed === 2);
  t.equal(clock.pendingTimers(), 0);
});

t.test('a handshake that hangs is cut at the connect timeout', async (t) => {
  const silent = createServer((socket) => socket.resume()).listen(0, '127.0.0.1');
  await once(silent, 'listening');
  t.teardown(() => void silent.close());
  const backend = testBackend(`https://127.0.0.1:${(silent.address() as AddressInfo).port}`);
  const error = await failure(testServices(t).http.request({ backend, connectTimeoutMs: 100, signal }));
  hasFields(t, error, { reason: 'SourceUnreachable', what: /accept a connection in time/ });
});

t.test('the proxy variables', async (t) => {
  const choose = proxyChooser({
    https_proxy: 'proxy:3128',
    NO_PROXY: ' .svc, corp.example,10.0.0.0/8,one.example:8443,[fd00::1]:443',
  });
  const direct = [
    'a.b.svc',
    'corp.example',
    'x.CORP.example',
    '10.1.2.3',
    'one.example:8443',
    'localhost',
    '127.0.0.2',
    '[::1]',
    '[fd00::1]',
  ];
  for (const host of direct) t.equal(choose(new URL(`https://${host}`)), undefined, host);
  for (const host of ['svc', 'notcorp.example', '11.1.2.3', 'one.example'])
    t.equal(choose(new URL(`https://${host}`))?.host, 'proxy:3128', host);
  t.equal(choose(new URL('http://one.example')), undefined);
  t.throws(
    () => proxyChooser({ HTTP_PROXY: 'socks5://u:CANARY@p' }),
    /^HTTP_PROXY is not an http or https URL; write it like http:..proxy:3128$/,
  );
});

t.test("a proxy is given a tenant's checked address, and never a denied one", async (t) => {
  const authority = await createAuthority();
  const source = await listen(t, ok, { tls: await authority.issue({ commonName: 's', hosts: ['source.test'] }) });
  const proxy = await listen(t, (_request, response) => response.end('proxied'));
  const tunnels: string[] = [];
  proxy.server.on('connect', (request, socket) => {
    tunnels.push(`${request.url} ${request.headers['proxy-authorization']}`);
    const onward = connect(source.port, '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
    socket
      .on('error', () => {})
      .pipe(onward)
      .on('error', () => {})
      .pipe(socket);
  });
  const address = `http://u:p@127.0.0.1:${proxy.port}`;
  const options = { env: { HTTP_PROXY: address, HTTPS_PROXY: address }, resolveName: loopback };
  const { http } = testServices(t, options);
  const [plain, secure] = ['http', 'https'].map((scheme) => `${scheme}://source.test:${source.port}/a`) as [
    string,
    string,
  ];
  for (const owner of ['tenant', 'operator'] as const) {
    t.equal((await http.request({ backend: testBackend(plain, { owner }), signal })).body, 'proxied');
    t.equal(
      (await http.request({ backend: testBackend(secure, { owner, tls: { ca: authority.cert } }), signal })).body,
      'ok',
    );
  }
  const login = `Basic ${btoa('u:p')}`;
  t.strictSame(
    proxy.requests.map(({ url, headers }) => `${url} ${headers['proxy-authorization']}`),
    [`http://127.0.0.1:${source.port}/a ${login}`, `${plain} ${login}`],
  );
  t.strictSame(tunnels, [`127.0.0.1:${source.port} ${login}`, `source.test:${source.port} ${login}`]);
  hasFields(t, source.requests[0]?.headers, { host: `source.test:${source.port}`, 'proxy-authorization': undefined });
  t.match((await failure(http.request({ backend: testBackend(secure), signal }))).what, /not trusted/);
  const strict = testServices(t, { ...options, allowLoopback: false }).http;
  for (const url of [plain, secure])
    hasFields(t, await failure(strict.request({ backend: testBackend(url), signal })), { reason: 'EgressDenied' });
  t.strictSame([proxy.requests.length, tunnels.length], [2, 3]);
});
