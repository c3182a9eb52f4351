import { getCACertificates } from 'node:tls';
import type { Clock } from '../support/clock.ts';
import { MetricError } from '../support/errors.ts';
import { fingerprint } from '../support/fingerprint.ts';
import { isRecord } from '../support/records.ts';
import { timeLimit } from '../support/time-limit.ts';
import type { Backend, BackendAuth } from './backend.ts';
import { readBody, readText } from './body.ts';
import { jsonOf } from './failures.ts';
import type { HttpResponse } from './http.ts';
import { makeBackend } from './make-backend.ts';
import { readMaterial } from './material.ts';
import { basicCredentials, type Exchange, type Transport } from './transport.ts';

export type IssuedAuth = Extract<BackendAuth, { type: 'oauth2' | 'gcp' }>;
type TokenRequest = Omit<Exchange, 'signal'>;

interface CachedToken {
  token: Promise<string>;
  issuedAt: number;
  renewAt: number;
}

const TIMEOUT_MS = 10_000;
const DEFAULT_LIFETIME_S = 300;
const RETRY_MS = 2000;
const MAX_BYTES = 65_536;

const formEncode = (text: string): string => new URLSearchParams({ _: text }).toString().slice(2);
const cacheKey = ({ name, owner, tls }: Backend, auth: IssuedAuth): string => fingerprint([name, owner, tls, auth]);

/** Caches access tokens from an OAuth2 server or Google's metadata server. Concurrent callers share one request. */
export class Tokens {
  readonly #clock: Clock;
  readonly #transport: Transport;
  readonly #metadataHost: string;
  readonly #entries = new Map<string, CachedToken>();

  constructor(clock: Clock, transport: Transport, metadataHost: string) {
    this.#clock = clock;
    this.#transport = transport;
    this.#metadataHost = metadataHost;
  }

  get(backend: Backend, auth: IssuedAuth): Promise<string> {
    const [key, now] = [cacheKey(backend, auth), this.#clock.monotonic()];
    const known = this.#entries.get(key);
    if (known && known.renewAt > now) return known.token;
    for (const [other, { renewAt }] of this.#entries) if (renewAt <= now) this.#entries.delete(other);
    const token = this.#issue(backend, auth).then(
      ({ value, lifetimeMs }) => {
        entry.renewAt = now + Math.max(lifetimeMs - 60_000, lifetimeMs / 2);
        return value;
      },
      (error: unknown) => {
        entry.renewAt = this.#clock.monotonic() + RETRY_MS;
        throw error;
      },
    );
    const entry: CachedToken = { token, issuedAt: now, renewAt: Number.POSITIVE_INFINITY };
    this.#entries.set(key, entry);
    return token;
  }

  /** Called when the source has refused the token, which may have been revoked. */
  distrust(backend: Backend, auth: IssuedAuth): void {
    const entry = this.#entries.get(cacheKey(backend, auth));
    if (entry) entry.renewAt = Math.min(entry.renewAt, entry.issuedAt + RETRY_MS);
  }

  async #issue(backend: Backend, auth: IssuedAuth): Promise<{ value: string; lifetimeMs: number }> {
    const source = `the token endpoint of ${backend.name}`;
    const response = await (auth.type === 'gcp'
      ? this.#requestFromMetadata(source)
      : this.#requestFromOAuth(backend, auth, source));
    if (response.status === 400) {
      throw new MetricError('SourceUnauthorized', `${source} answered HTTP 400`, 'check the client and its scopes');
    }
    const answer = jsonOf(response, source);
    if (!isRecord(answer) || typeof answer.access_token !== 'string' || answer.access_token === '') {
      throw new MetricError('SourceUnauthorized', `${source} gave no access_token`, 'check tokenUrl');
    }
    const seconds = Number(answer.expires_in) > 0 ? Number(answer.expires_in) : DEFAULT_LIFETIME_S;
    return { value: answer.access_token, lifetimeMs: Math.min(seconds, 86_400) * 1000 };
  }

  #requestFromMetadata(name: string): Promise<HttpResponse> {
    const url = new URL(`http://${this.#metadataHost}/computeMetadata/v1/instance/service-accounts/default/token`);
    const backend = makeBackend({ name, owner: 'operator', urls: [url.href] });
    return this.#request({ backend, url, method: 'GET', headers: { 'metadata-flavor': 'Google' }, direct: true });
  }

  /** Servers take the client's login either in a header or in the form, and do not say which. */
  async #requestFromOAuth(owner: Backend, auth: IssuedAuth & { type: 'oauth2' }, name: string): Promise<HttpResponse> {
    // The token endpoint may be public while the source is not.
    const ca = owner.tls?.ca && [...getCACertificates(), readMaterial(owner.tls.ca)].join('\n');
    const backend = makeBackend({ name, owner: owner.owner, urls: [auth.tokenUrl], tls: { ca } });
    const form = new URLSearchParams({ grant_type: 'client_credentials' });
    if (auth.scopes?.length) form.set('scope', auth.scopes.join(' '));
    if (auth.audience) form.set('audience', auth.audience);
    const headers = { 'content-type': 'application/x-www-form-urlencoded', accept: 'application/json' };
    const request = { backend, url: new URL(auth.tokenUrl), method: 'POST' as const };
    const authorization = basicCredentials(formEncode(auth.clientId), formEncode(auth.clientSecret));
    const first = await this.#request({ ...request, headers: { ...headers, authorization }, body: form.toString() });
    if (first.status !== 400 && first.status !== 401) return first;
    form.set('client_id', auth.clientId);
    form.set('client_secret', auth.clientSecret);
    return this.#request({ ...request, headers, body: form.toString() });
  }

  /** Follows no redirect, and has its own deadline because several collections share the answer. */
  async #request(request: TokenRequest): Promise<HttpResponse> {
    using limit = timeLimit(this.#clock, TIMEOUT_MS);
    const { signal } = limit;
    const response = await this.#transport.send({ ...request, signal });
    const body = await readText(readBody(response, { source: request.backend.name, maxBytes: MAX_BYTES, signal }));
    return { status: response.statusCode ?? 0, headers: response.headers, body };
  }
}
