// The API server's name is made up, and only the proxies here know that it means a port on loopback.
import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { type AddressInfo, createConnection, createServer, type Server } from 'node:net';
import { type Duplex, PassThrough, pipeline } from 'node:stream';
import t from 'tap';
import { CONNECTION_FLAGS, connectCluster } from '../../../src/cli/kubectl-options.ts';
import { connect } from '../../../src/kube/connect.ts';
import type { Environment } from '../../../src/support/environment.ts';
import { Flags } from '../../../src/support/flags.ts';
import { rejectsWith } from '../../support/assertions.ts';
import { createAuthority } from '../../support/certificates.ts';
import { fakeClock } from '../../support/fake-clock.ts';
import { scratchDirectory } from '../../support/processes.ts';

const NAME = 'api.cluster.test';
const directory = scratchDirectory('proxy');
t.teardown(directory.remove);

async function listen(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => void server.close());
  return (server.address() as AddressInfo).port;
}

const ca = await createAuthority();
const serving = await ca.issue({ commonName: 'server', hosts: [NAME, '127.0.0.1'] });
const port = await listen(
  createHttpsServer(serving, (request, response) => response.end(JSON.stringify(request.headers.authorization))),
);

/** What the proxies were asked to reach. */
const tunnels: string[] = [];

function tunnel(client: Duplex, description: string): void {
  tunnels.push(description);
  pipeline(client, createConnection(port, '127.0.0.1'), client, () => {});
}

const httpProxy = createHttpServer().on('connect', ({ url, headers }, client) => {
  if (headers['proxy-authorization'] !== `Basic ${btoa('me:p@ss')}`) return void client.end('HTTP/1.1 407 No\r\n\r\n');
  client.write('HTTP/1.1 200 OK\r\n\r\n');
  tunnel(client, `http ${url}`);
});
const proxyHost = `127.0.0.1:${await listen(httpProxy)}`;
const proxy = `http://me:p%40ss@${proxyHost}`;

// RFC 1928, with no authentication and a request that holds a domain name.
const socksProxy = createServer(async (client) => {
  await once(client, 'data');
  client.write(Buffer.from([5, 0]));
  const [request] = await once(client, 'data');
  client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
  tunnel(client, `socks ${request.subarray(5, -2)}:${request.readUInt16BE(request.length - 2)}`);
});
const socks = `socks5://127.0.0.1:${await listen(socksProxy)}`;

function kubeconfig(cluster: object = {}): string {
  const entry = { server: `https://${NAME}:6443`, 'certificate-authority-data': btoa(ca.cert), ...cluster };
  return directory.write(
    'config',
    JSON.stringify({
      'current-context': 'c',
      contexts: [{ name: 'c', context: { cluster: 'k', user: 'u' } }],
      clusters: [{ name: 'k', cluster: entry }],
      users: [{ name: 'u', user: { token: 'abc' } }],
    }),
  );
}

/** Makes one request as a command would. Resolves with the tunnels that it opened. */
async function request(env: Environment, cluster?: object): Promise<string[]> {
  const [stdin, stdout, stderr] = [new PassThrough(), new PassThrough(), new PassThrough()];
  const io = { stdin, stdout, stderr, env, clock: fakeClock(), signal: new AbortController().signal };
  using connection = await connectCluster(new Flags(CONNECTION_FLAGS, [`--kubeconfig=${kubeconfig(cluster)}`]), io);
  const login = await connection.kube.request({ path: '/' });
  if (login !== 'Bearer abc') throw new Error(`the API server got the login ${JSON.stringify(login)}`);
  return tunnels.splice(0);
}

/** Connecting refuses this value whenever it would use it, which shows the choice without dialling anything. */
const UNUSABLE = 'ftp://me:CANARY@127.0.0.1';

t.test('a command goes through HTTPS_PROXY, which resolves the name', async (t) => {
  const http = [`http ${NAME}:6443`];
  t.strictSame(await request({ HTTPS_PROXY: proxy, HTTP_PROXY: UNUSABLE }), http);
  t.strictSame(await request({ https_proxy: proxy.replace('http://', ''), no_proxy: 'other.test' }), http);
  t.strictSame(await request({ HTTPS_PROXY: socks, https_proxy: proxy }), [`socks ${NAME}:6443`]);
});

t.test("the kubeconfig's proxy-url comes first, and loopback goes direct", async (t) => {
  t.strictSame(await request({ HTTPS_PROXY: socks, NO_PROXY: '*' }, { 'proxy-url': proxy }), [`http ${NAME}:6443`]);
  t.strictSame(await request({ HTTPS_PROXY: proxy }, { server: `https://127.0.0.1:${port}` }), []);
});

t.test('NO_PROXY exempts a server, and so does connecting as serve does', async (t) => {
  async function choice(env: Environment, server = NAME, useProxyEnvironment = true): Promise<string> {
    const options = { env: { HTTPS_PROXY: UNUSABLE, ...env }, clock: fakeClock(), useProxyEnvironment };
    return connect({ ...options, kubeconfig: kubeconfig({ server: `https://${server}:6443` }) }).then(
      () => 'direct',
      (error) => error.message,
    );
  }
  const proxied = 'HTTPS_PROXY is not an http or https or socks5 or socks5h URL; write it like http://proxy:3128';
  for (const entry of ['*', NAME, '.cluster.test', 'a, CLUSTER.test', `${NAME}:6443`]) {
    t.equal(await choice({ NO_PROXY: entry }), 'direct', entry);
  }
  for (const entry of ['', 'luster.test', `${NAME}:443`, '192.0.2.0/24']) {
    t.equal(await choice({ NO_PROXY: entry }), proxied, entry);
  }
  t.equal(await choice({ no_proxy: '192.0.2.0/24' }, '192.0.2.7'), 'direct');
  t.equal(await choice({ no_proxy: '192.0.2.0/30' }, '192.0.2.7'), proxied);
  t.equal(await choice({}, NAME, false), 'direct');
});

t.test("a proxy's refusal is named, and the server's certificate is still verified", async (t) => {
  await rejectsWith(t, request({ HTTPS_PROXY: `http://me:CANARY@${proxyHost}` }), {
    message: `cannot reach the API server at ${NAME}:6443 (through a proxy): Bad response: 407`,
  });
  for (const HTTPS_PROXY of [proxy, socks]) {
    await rejectsWith(t, request({ HTTPS_PROXY }, { server: 'https://other.cluster.test' }), { message: /altnames/ });
  }
});
