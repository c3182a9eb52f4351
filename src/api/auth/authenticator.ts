import { hash } from 'node:crypto';
import type { TLSSocket } from 'node:tls';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { KubeClient } from '../../kube/client.ts';
import type { Json, V1TokenReview } from '../../kube/objects.ts';
import type { Clock } from '../../support/clock.ts';
import type { Logger } from '../../support/logger.ts';
import { StatusError } from '../status.ts';
import { type Caller, CallerCache } from './caller.ts';
import { type ClientCertificate, readClientCertificate, verifyChain } from './chain.ts';
import type { AuthOptions, ProxyHeaders } from './options.ts';
import { identityHeaders, proxiedUser } from './proxy-headers.ts';
import { REVIEW_CONCURRENCY, Reviewer, Verdict } from './review.ts';
import type { Trust, TrustSource } from './trust.ts';

/** The result of verifying a connection's client certificate. It also expires when the trusted CAs change. */
interface VerifiedConnection {
  certificate: ClientCertificate | undefined;
  trust: Trust;
  /** Epoch milliseconds. */
  until: number;
  proxyHeaders?: ProxyHeaders;
  caller?: Caller;
  /** The proxy nearly always names the same user again, and comparing headers costs far less than parsing them. */
  latest?: { headers: string[]; caller: Caller | undefined };
}

export interface Credentials {
  socket: TLSSocket;
  rawHeaders: readonly string[];
  authorization: string | undefined;
}

const BEARER = /^bearer +(\S+) *$/i;
const MAX_TOKENS = 1024;
const MAX_TOKEN_LENGTH = 16_384;
/** A refused certificate is verified again this often, in case it has become valid since. */
const RECHECK_REFUSED_MS = 1000;

/** Identifies a caller by a front proxy's headers, or else by a client certificate, or else by a bearer token. */
export class Authenticator {
  readonly #trust: TrustSource;
  readonly #clock: Clock;
  readonly #reviewer: Reviewer;
  readonly #callers: CallerCache;
  readonly #connections = new WeakMap<TLSSocket, VerifiedConnection>();
  // There are two caches, so that a flood of bad tokens cannot push the good ones out.
  readonly #goodTokens = new LRUCache<string, Verdict<Caller>>({ max: MAX_TOKENS });
  readonly #otherTokens = new LRUCache<string, Verdict<Caller>>({ max: MAX_TOKENS });
  readonly #tokenReviews = pLimit(REVIEW_CONCURRENCY);

  constructor(trust: TrustSource, auth: AuthOptions, services: { client: KubeClient; clock: Clock; logger: Logger }) {
    this.#trust = trust;
    this.#callers = new CallerCache(auth);
    this.#clock = services.clock;
    this.#reviewer = new Reviewer({
      ...services,
      resource: { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenReview' },
      grantedTtlMs: auth.tokenTtlMs,
      refusedTtlMs: auth.tokenTtlMs,
      graceMs: auth.graceMs,
    });
  }

  /** Rejects with a StatusError. */
  async authenticate({ socket, rawHeaders, authorization = '' }: Credentials): Promise<Caller> {
    const connection = this.#verifyCertificate(socket);
    const caller =
      this.#findProxiedCaller(connection, rawHeaders) ?? connection.caller ?? (await this.#reviewToken(authorization));
    if (caller) return caller;
    if (!this.#trust.isSynced()) {
      const fix = 'bind its ServiceAccount to the Role extension-apiserver-authentication-reader in kube-system';
      throw new StatusError(401, `Unauthorized: the adapter has not read the cluster's CAs; if this lasts, ${fix}`);
    }
    throw new StatusError(401, 'Unauthorized: ask through the API server, or send a valid client certificate or token');
  }

  stop(): void {
    this.#reviewer.stop();
  }

  #verifyCertificate(socket: TLSSocket): VerifiedConnection {
    const cached = this.#connections.get(socket);
    const now = this.#clock.now();
    if (cached?.trust === this.#trust.current && now < cached.until) return cached;
    const connection = this.#verifyChains(cached ? cached.certificate : readClientCertificate(socket), now);
    this.#connections.set(socket, connection);
    return connection;
  }

  #verifyChains(certificate: ClientCertificate | undefined, now: number): VerifiedConnection {
    const trust = this.#trust.current;
    if (!certificate) return { certificate, trust, until: Number.POSITIVE_INFINITY };
    const { chain, commonName: username, organizations: groups } = certificate;
    const { clients = [], frontProxy: proxy } = trust;
    const hasAllowedName = proxy && (proxy.allowedNames.length === 0 || proxy.allowedNames.includes(username));
    const asProxy = hasAllowedName ? verifyChain(chain, proxy.bundle, now) : undefined;
    const asClient = username ? verifyChain(chain, clients, now) : undefined;
    const ends = [asProxy, asClient].filter((end) => end !== undefined);
    return {
      certificate,
      trust,
      until: ends.length > 0 ? Math.min(...ends) : now + RECHECK_REFUSED_MS,
      proxyHeaders: asProxy ? proxy?.headers : undefined,
      caller: asClient ? this.#callers.get({ username, groups }, false) : undefined,
    };
  }

  #findProxiedCaller(connection: VerifiedConnection, rawHeaders: readonly string[]): Caller | undefined {
    const { proxyHeaders: names, latest } = connection;
    if (!names) return undefined;
    const headers = identityHeaders(rawHeaders, names);
    if (latest?.headers.length === headers.length && headers.every((text, at) => text === latest.headers[at])) {
      return latest.caller;
    }
    const user = proxiedUser(headers, names);
    connection.latest = { headers, caller: user && this.#callers.get(user, true) };
    return connection.latest.caller;
  }

  async #reviewToken(authorization: string): Promise<Caller | false> {
    const token = authorization.length > MAX_TOKEN_LENGTH ? undefined : BEARER.exec(authorization)?.[1];
    if (!token) return false;
    const key = hash('sha256', authorization, 'base64');
    let verdict = this.#goodTokens.get(key) ?? this.#otherTokens.get(key);
    if (!verdict) {
      verdict = new Verdict(this.#reviewer, async () => {
        const { authenticated, user } = await this.#reviewer.post<Json<V1TokenReview>>({ token });
        return authenticated === true && user?.username
          ? this.#callers.get({ ...user, username: user.username }, false)
          : false;
      });
      this.#otherTokens.set(key, verdict);
    }
    const caller = await verdict.get(this.#tokenReviews);
    if (caller) this.#goodTokens.set(key, verdict);
    return caller;
  }
}
