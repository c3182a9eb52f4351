import { type ClientRequest, request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest, type RequestOptions } from 'node:https';
import { isIP } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { checkServerIdentity } from 'node:tls';
import type { Clock } from '../support/clock.ts';
import type { Environment } from '../support/environment.ts';
import { invalidConfiguration, MetricError } from '../support/errors.ts';
import { proxyChooser } from '../support/proxy.ts';
import { untilAborted } from '../support/time-limit.ts';
import { bareHost, getPort } from './address.ts';
import type { Backend } from './backend.ts';
import type { EgressGuard } from './egress.ts';
import { abortError, socketError } from './failures.ts';
import { Pools } from './pools.ts';

/** One request to one address. */
export interface Exchange {
  /** Gives the TLS settings, and whether the egress policy applies. */
  backend: Backend;
  url: URL;
  method: 'GET' | 'POST';
  /** The headers' names are in lower case. */
  headers: Record<string, string>;
  body?: string;
  signal: AbortSignal;
  toPod?: boolean;
  /** Set to bypass any proxy. */
  direct?: boolean;
  connectTimeoutMs?: number;
}

const CONNECT_TIMEOUT_MS = 5000;

export function basicCredentials(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

/** Sends single requests: applies the egress policy, and picks the proxy and the pool. */
export class Transport {
  readonly #clock: Clock;
  readonly #egress: EgressGuard;
  readonly #pools: Pools;
  readonly #proxyFor: (url: URL) => URL | undefined;

  constructor(clock: Clock, egress: EgressGuard, env: Environment) {
    this.#clock = clock;
    this.#egress = egress;
    this.#pools = new Pools(clock);
    this.#proxyFor = proxyChooser(env);
  }

  /** Resolves when the response's headers have come. */
  async send(exchange: Exchange): Promise<IncomingMessage> {
    const { backend, url, signal } = exchange;
    if (url.protocol !== 'http:' && url.protocol !== 'https:') {
      throw invalidConfiguration(`${backend.name} is not an HTTP address`, 'begin it with http:// or https://');
    }
    try {
      signal.throwIfAborted();
      const options = await untilAborted(this.#route(exchange), signal);
      let response: IncomingMessage | undefined;
      while (!response) response = await this.#attempt(exchange, options);
      return response;
    } catch (error) {
      throw signal.aborted ? abortError(signal, backend.name) : socketError(error, backend.name);
    }
  }

  async #route({ backend, url, headers, toPod = false, direct }: Exchange): Promise<RequestOptions> {
    const [name, port, secure] = [bareHost(url.hostname), getPort(url), url.protocol === 'https:'];
    const proxy = toPod || direct ? undefined : this.#proxyFor(url);
    if (toPod) this.#egress.checkPod(name, port);
    else await this.#checkHost(backend, name, port);
    // A proxy that was given a tenant's name could resolve it to an address that was never checked.
    const host = proxy && backend.owner === 'tenant' ? await this.#egress.resolve(backend, name, port) : name;
    const pool = { backend, toPod, egressRevision: backend.owner === 'tenant' ? this.#egress.revision : 0 };
    const path = url.pathname + url.search;
    if (proxy && !secure) {
      return {
        protocol: proxy.protocol,
        host: bareHost(proxy.hostname),
        port: getPort(proxy),
        servername: serverNameIndication(bareHost(proxy.hostname)),
        path: `http://${isIP(host) === 6 ? `[${host}]` : host}:${port}${path}`,
        headers: { ...headers, host: url.host, ...proxyLogin(proxy) },
        agent: this.#pools.agent({ ...pool, secure: proxy.protocol === 'https:', tunnel: undefined }),
      };
    }
    const identity = backend.tls?.serverName ?? name;
    return {
      protocol: url.protocol,
      host,
      port,
      path,
      headers: { ...headers, host: url.host },
      agent: this.#pools.agent({ ...pool, secure, tunnel: proxy }),
      servername: serverNameIndication(identity),
      checkServerIdentity: (_host, certificate) => checkServerIdentity(identity, certificate),
      ...(!proxy && { lookup: this.#egress.lookup(backend, port) }),
    };
  }

  async #checkHost(backend: Backend, host: string, port: number): Promise<void> {
    if (backend.owner === 'tenant') await this.#egress.settled(port);
    this.#egress.checkHost(backend, host, port);
  }

  /**
   * Resolves with undefined if a reused connection turns out to be closed. Every request here only reads, so it can be
   * repeated.
   */
  #attempt(exchange: Exchange, options: RequestOptions): Promise<IncomingMessage | undefined> {
    const { method, body, signal } = exchange;
    return new Promise((resolve, reject) => {
      const send = options.protocol === 'https:' ? httpsRequest : httpRequest;
      const request = send({ ...options, method, signal }, resolve);
      // A request that is still waiting for a tunnel does not report its abort.
      const abort = (): void => reject(signal.reason);
      signal.addEventListener('abort', abort);
      request.on('error', (error: NodeJS.ErrnoException) => {
        if (request.reusedSocket && (error.code === 'ECONNRESET' || error.code === 'EPIPE')) resolve(undefined);
        else reject(error);
      });
      request.once('close', () => {
        signal.removeEventListener('abort', abort);
        reject(new Error('closed without a response'));
      });
      this.#limitConnecting(request, exchange);
      request.end(body);
    });
  }

  #limitConnecting(request: ClientRequest, { backend, connectTimeoutMs = CONNECT_TIMEOUT_MS }: Exchange): void {
    request.once('socket', (socket) => {
      if (!socket.connecting || connectTimeoutMs <= 0) return;
      const cancel = this.#clock.after(connectTimeoutMs, () => {
        const what = `${backend.name} did not accept a connection in time`;
        request.destroy(new MetricError('SourceUnreachable', what, 'check its address and any NetworkPolicy'));
      });
      socket.once('encrypted' in socket ? 'secureConnect' : 'connect', cancel);
      request.once('close', cancel);
    });
  }

  close(): void {
    this.#pools.close();
  }
}

function proxyLogin({ username, password }: URL): Record<string, string> {
  return username ? { 'proxy-authorization': basicCredentials(percentDecode(username), percentDecode(password)) } : {};
}

function serverNameIndication(host: string): string {
  return isIP(host) ? '' : host;
}
