import type { Clock } from '../support/clock.ts';
import { invalidConfiguration } from '../support/errors.ts';
import type { Backend, BackendAuth } from './backend.ts';
import { checkedHeaders } from './headers.ts';
import { readMaterial } from './material.ts';
import { type AwsIdentity, signedHeaders } from './sigv4.ts';
import type { Tokens } from './tokens.ts';
import { basicCredentials, type Exchange } from './transport.ts';

function requireOperator(backend: Backend): void {
  if (backend.owner === 'operator') return;
  throw invalidConfiguration(
    `${backend.name} cannot use the adapter's own cloud identity`,
    'give a MetricBackend its own keys, or ask the operator for a ClusterMetricBackend',
  );
}

/** Adds a backend's login to requests. */
export class Authenticator {
  readonly #clock: Clock;
  readonly #tokens: Tokens;
  readonly #awsIdentity: AwsIdentity;

  constructor(clock: Clock, tokens: Tokens, awsIdentity: AwsIdentity) {
    this.#clock = clock;
    this.#tokens = tokens;
    this.#awsIdentity = awsIdentity;
  }

  async headersFor(exchange: Exchange): Promise<Record<string, string>> {
    const { backend, headers } = exchange;
    const { auth } = backend;
    if (!auth) return headers;
    if (auth.type === 'sigv4') {
      if (!auth.keys) requireOperator(backend);
      return signedHeaders(exchange, { ...auth, keys: auth.keys ?? (await this.#awsIdentity()) }, this.#clock.now());
    }
    return { ...headers, ...checkedHeaders({ Authorization: await this.#authorization(backend, auth) }, backend.name) };
  }

  async #authorization(backend: Backend, auth: Exclude<BackendAuth, { type: 'sigv4' }>): Promise<string> {
    if (auth.type === 'basic') return basicCredentials(auth.username, auth.password);
    if (auth.type === 'bearer') return `${readMaterial(auth.scheme ?? 'Bearer')} ${readMaterial(auth.token)}`;
    if (auth.type === 'gcp') requireOperator(backend);
    return `Bearer ${await this.#tokens.get(backend, auth)}`;
  }

  refused(backend: Backend): void {
    const { auth } = backend;
    if (auth?.type === 'oauth2' || auth?.type === 'gcp') this.#tokens.distrust(backend, auth);
  }
}
