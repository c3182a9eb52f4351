import { hash } from 'node:crypto';
import type { TLSSocket } from 'node:tls';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { KubeClient } from '../../kube/client.ts';
import type { Json, V1TokenReview } from '../../kube/objects.ts';
import type { Clock } from '../../support/clock.ts';
import type { Logger } from '../../support/logger.ts';
import { StatusError } from '../status.ts';
import { type Caller, Callers } from './caller.ts';
import { type Presented, presentedBy, trustedUntil } from './chain.ts';
import type { AuthOptions, ProxyHeaders } from './options.ts';
import { identityHeaders, proxiedUser } from './proxy-headers.ts';
import { REVIEW_CONCURRENCY, Reviewer, Verdict } from './review.ts';
import type { Trust, TrustSource } from './trust.ts';

/** What a connection's certificate is worth under one Trust. */
interface VerifiedConnection {
  presented: Presented | undefined;
  trust: Trust;
  /** Epoch milliseconds. */
  until: number;
  proxyHeaders?: ProxyHeaders;
  caller?: Caller;
  /** Whom the proxy last spoke for, which is nearly always the HPA controller again. */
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
/** A certificate that is not valid yet may soon be. */
const RECHECK_REFUSED_MS = 1000;

/** Tries, in order: a front proxy's headers, a client certificate, a bearer token. */
export class Authenticator {
  readonly #trust: TrustSource;
  readonly #clock: Clock;
  readonly #reviewer: Reviewer;
  readonly #callers: Callers;
  readonly #standings = new WeakMap<TLSSocket, VerifiedConnection>();
  // Kept apart, so that a flood of bad tokens cannot push the good ones out.
  readonly #goodTokens = new LRUCache<string, Verdict<Caller>>({ max: MAX_TOKENS });
  readonly #otherTokens = new LRUCache<string, Verdict<Caller>>({ max: MAX_TOKENS });
  readonly #tokenReviews = pLimit(REVIEW_CONCURRENCY);

  constructor(trust: TrustSource, auth: AuthOptions, services: { client: KubeClient; clock: Clock; logger: Logger }) {
    this.#trust = trust;
    this.#callers = new Callers(auth.controllerUsers);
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
    const standing = this.#verifyCertificate(socket);
    const caller =
      this.#behindProxy(standing, rawHeaders) ?? standing.caller ?? (await this.#reviewToken(authorization));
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
    const known = this.#standings.get(socket);
    const now = this.#clock.now();
    if (known?.trust === this.#trust.current && now < known.until) return known;
    const standing = this.#judge(known ? known.presented : presentedBy(socket), now);
    this.#standings.set(socket, standing);
    return standing;
  }

  #judge(presented: Presented | undefined, now: number): VerifiedConnection {
    const trust = this.#trust.current;
    if (!presented) return { presented, trust, until: Number.POSITIVE_INFINITY };
    const { chain, commonName: username, organizations: groups } = presented;
    const { clients = [], frontProxy: proxy } = trust;
    const admitted = proxy && (proxy.allowedNames.length === 0 || proxy.allowedNames.includes(username));
    const asProxy = admitted ? trustedUntil(chain, proxy.bundle, now) : undefined;
    const asClient = username ? trustedUntil(chain, clients, now) : undefined;
    const ends = [asProxy, asClient].filter((end) => end !== undefined);
    return {
      presented,
      trust,
      until: ends.length > 0 ? Math.min(...ends) : now + RECHECK_REFUSED_MS,
      proxyHeaders: asProxy ? proxy?.headers : undefined,
      caller: asClient ? this.#callers.of({ username, groups }, false) : undefined,
    };
  }

  #behindProxy(standing: VerifiedConnection, rawHeaders: readonly string[]): Caller | undefined {
    const { proxyHeaders: names, latest } = standing;
    if (!names) return undefined;
    const headers = identityHeaders(rawHeaders, names);
    if (latest?.headers.length === headers.length && headers.every((text, at) => text === latest.headers[at])) {
      return latest.caller;
    }
    const user = proxiedUser(headers, names);
    standing.latest = { headers, caller: user && this.#callers.of(user, true) };
    return standing.latest.caller;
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
          ? this.#callers.of({ ...user, username: user.username }, false)
          : false;
      });
      this.#otherTokens.set(key, verdict);
    }
    const caller = await verdict.get(this.#tokenReviews);
    if (caller) this.#goodTokens.set(key, verdict);
    return caller;
  }
}
