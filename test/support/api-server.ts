import { type ClientHttp2Session, connect, type OutgoingHttpHeaders } from 'node:http2';
import type { MetricRequest, MetricsProvider } from '../../src/api/provider.ts';
import { type ApiServerOptions, startApiServer } from '../../src/api/server.ts';
import type { KubeClient, KubeRequest } from '../../src/kube/client.ts';
import type { Watcher, WatchOptions } from '../../src/kube/watch.ts';
import { silentLogger } from '../../src/support/logger.ts';
import { createAuthority, type KeyPair } from './certificates.ts';
import { fakeClock } from './fake-clock.ts';
import type { Answer } from './https.ts';

export const TIMESTAMP = Date.parse('2026-01-05T12:00:00.250Z');

const [ca, clientCa, proxyCa] = await Promise.all(['serving', 'clients', 'proxies'].map((n) => createAuthority(n)));
export const pki = {
  ca,
  clientCa,
  proxyCa,
  serving: await ca.issue({ commonName: 'tidegauge', hosts: ['127.0.0.1', 'tidegauge.test'] }),
  proxy: await proxyCa.issue({ commonName: 'front-proxy' }),
};

/** One exchange over HTTP/2. It rejects when the stream ends with no answer. */
export function get(session: ClientHttp2Session, path: string, headers: OutgoingHttpHeaders = {}): Promise<Answer> {
  return new Promise((resolve, reject) => {
    const stream = session.request({ ':path': path, ...headers }).on('error', reject);
    stream.on('close', () => reject(new Error(`the stream closed with code ${stream.rstCode}`))).end();
    stream.on('response', (received) => {
      let text = '';
      stream.setEncoding('utf8').on('data', (chunk) => (text += chunk));
      stream.on('end', () => {
        const body = text && received['content-type']?.includes('json') ? JSON.parse(text) : undefined;
        resolve({ status: received[':status'] ?? 0, headers: received, text, body });
      });
    });
  });
}

export function fakeProvider(overrides: Partial<MetricsProvider> = {}): MetricsProvider {
  return {
    read: () => ({ items: [{ value: '42', timestamp: TIMESTAMP }] }),
    explain: async () => [],
    externalMetrics: () => [],
    customMetrics: () => [],
    ...overrides,
  };
}

/** The real server in this process, with a scripted cluster behind it and a clock that the test moves. */
export async function startServer(
  t: { teardown(action: () => unknown): void },
  options: Omit<Partial<ApiServerOptions>, 'provider'> & { provider?: Partial<MetricsProvider> } = {},
) {
  const clock = fakeClock(Date.now());
  const requests: MetricRequest[] = [];
  const provider = fakeProvider(options.provider);
  const cluster = {
    /** The spec of every review, in order. */
    reviews: [] as any[],
    /** The status of a review. */
    decide: (spec: any): unknown =>
      spec.token ? { authenticated: spec.token === 'good', user: { username: 'bearer' } } : { allowed: true },
  };
  const client = {
    async request({ body }: KubeRequest) {
      cluster.reviews.push((body as any).spec);
      return { status: await cluster.decide((body as any).spec) };
    },
  } as KubeClient;
  let watch: WatchOptions<any, any> | undefined;
  const watcher = {
    watch(given: WatchOptions<any, any>) {
      watch = given;
      return { state: 'syncing', stop() {} };
    },
  } as unknown as Watcher;

  /** Changes `extension-apiserver-authentication`. */
  function publish(changes: Record<string, string> = {}): void {
    const data = {
      'client-ca-file': clientCa.cert,
      'requestheader-client-ca-file': proxyCa.cert,
      'requestheader-allowed-names': '["front-proxy"]',
      'requestheader-username-headers': '["X-Remote-User"]',
      'requestheader-uid-headers': '["X-Remote-Uid"]',
      'requestheader-group-headers': '["X-Remote-Group"]',
      'requestheader-extra-headers-prefix': '["X-Remote-Extra-"]',
      ...changes,
    };
    watch?.onChange?.(watch.trim({ metadata: {}, data }), undefined);
  }

  const server = await startApiServer({
    client,
    watcher,
    certificates: { current: () => pki.serving, subscribe: () => () => {}, stop() {} },
    clock,
    logger: silentLogger,
    bindAddress: '127.0.0.1',
    port: 0,
    apis: { custom: true, external: true },
    version: '1.2.3',
    readiness: () => [],
    liveness: () => [],
    onRead() {},
    ...options,
    provider: {
      ...provider,
      read(request) {
        requests.push(request);
        return provider.read(request);
      },
    },
  });
  const syncedAtStart = server.authenticationSynced();
  publish();
  const url = `https://127.0.0.1:${server.port}`;
  const sessions: ClientHttp2Session[] = [];
  t.teardown(() => {
    for (const session of sessions) session.destroy();
    return server.close();
  });

  function open(identity: Partial<KeyPair> = {}, settings = {}): ClientHttp2Session {
    const session = connect(url, { ca: ca.cert, ...identity, settings, maxSendHeaderBlockLength: 2 ** 20 });
    sessions.push(session);
    return session.on('error', () => {});
  }

  let proxied: ClientHttp2Session | undefined;
  /** As the front proxy would, for the user "alice". */
  function read(path: string, headers: OutgoingHttpHeaders = {}): Promise<Answer> {
    proxied ??= open(pki.proxy);
    return get(proxied, path, { 'x-remote-user': 'alice', ...headers });
  }

  return { ...server, syncedAtStart, url, clock, cluster, requests, publish, open, read };
}
