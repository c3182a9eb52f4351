import { hasCode, type KubeClient } from '../../kube/client.ts';
import { SECRETS } from '../../kube/resources.ts';
import type { Watch, Watcher } from '../../kube/watch.ts';
import { backoffMs } from '../../support/backoff.ts';
import { type Cancel, type Clock, sleep } from '../../support/clock.ts';
import { errorMessage } from '../../support/errors.ts';
import { Listeners } from '../../support/listeners.ts';
import type { Logger } from '../../support/logger.ts';
import {
  API_SERVICE_NAMES,
  API_SERVICES,
  type ApiService,
  BundlePublisher,
  pointsAt,
  readApiServices,
} from './api-services.ts';
import { type Generation, getExpiry, type ServiceAddress, serviceHost } from './generation.ts';
import { getSecretName, isManaged, type Keyring, readKeyring, rotate, type Secret, toCaBundle } from './keyring.ts';
import { SecretStore } from './secret-store.ts';

const RETRY = { firstMs: 500, maxMs: 8000 };
const FORBIDDEN_RETRY = { firstMs: 1000, maxMs: 60_000 };
const MAX_SETTLING_MS = 5 * 60_000;
const MAX_PAUSE_MS = 5 * 60_000;
const MIN_PAUSE_MS = 100;

export interface ManagedOptions {
  client: KubeClient;
  watcher: Watcher;
  clock: Clock;
  logger: Logger;
  service: ServiceAddress;
  lifetimeMs: number;
}

/** A Secret that only a person can repair. */
class UnusableSecretError extends Error {}

/**
 * A serving certificate that the replicas make, share and rotate through a Secret. Each replica runs the same loop,
 * with no leader. Watches only wake the loop, and each pass reads from the API server and writes conditionally.
 */
export class ManagedCertificates {
  readonly #options: ManagedOptions;
  readonly #stopping = new AbortController();
  readonly #store: SecretStore;
  readonly #publisher: BundlePublisher;
  readonly #listeners = new Listeners();
  #watches: Watch<unknown>[] = [];
  #wake = new AbortController();
  #serving: Generation | undefined;
  /** This is false while the replica serves a self-signed certificate that is not in the Secret. */
  #shared = false;
  #published: { version: string | undefined; since: number } | undefined;
  #failures = 0;
  #lastProblem: string | undefined;

  constructor(options: ManagedOptions) {
    this.#options = options;
    this.#store = new SecretStore(options.client, options.service, this.#stopping.signal);
    this.#publisher = new BundlePublisher(options);
  }

  /** Resolves once there is a certificate to serve, however long the API server takes to answer. */
  async start(): Promise<void> {
    let pauseMs = await this.#reconcileOnce();
    while (!this.#serving) {
      await this.#pause(pauseMs);
      if (this.#stopping.signal.aborted) throw new Error('stopped while waiting for a serving certificate');
      pauseMs = await this.#reconcileOnce();
    }
    void this.#run(pauseMs);
  }

  /** Leaves the CA out, because TLS options would take `ca` for the CA of client certificates. */
  current(): Omit<Generation, 'ca'> {
    if (!this.#serving) throw new Error('the certificates have not been started');
    return { cert: this.#serving.cert, key: this.#serving.key };
  }

  subscribe(listener: () => void): Cancel {
    return this.#listeners.add(listener);
  }

  stop(): void {
    this.#stopping.abort();
    this.#wake.abort();
    for (const watch of this.#watches) watch.stop();
  }

  async #run(firstPauseMs: number): Promise<void> {
    await this.#pause(firstPauseMs);
    while (!this.#stopping.signal.aborted) await this.#pause(await this.#reconcileOnce());
  }

  async #pause(pauseMs: number): Promise<void> {
    await sleep(this.#options.clock, MIN_PAUSE_MS, this.#stopping.signal);
    await sleep(this.#options.clock, pauseMs - MIN_PAUSE_MS, this.#wake.signal);
    if (!this.#stopping.signal.aborted) this.#wake = new AbortController();
  }

  /** Returns how long the next pass can wait. */
  async #reconcileOnce(): Promise<number> {
    try {
      const pauseMs = await this.#reconcile();
      this.#failures = 0;
      this.#lastProblem = undefined;
      return pauseMs;
    } catch (error) {
      return hasCode(error, 409) || this.#stopping.signal.aborted ? 0 : this.#handleError(error);
    }
  }

  async #handleError(error: unknown): Promise<number> {
    const isPermanent = hasCode(error, 403) || hasCode(error, 404) || error instanceof UnusableSecretError;
    const problem = errorMessage(error);
    if (isPermanent && !this.#serving) {
      this.#serve(await this.#issue());
      this.#options.logger.warn(
        { problem },
        'serving a self-signed certificate from memory, which only an APIService with insecureSkipTLSVerify accepts; ' +
          'for a verified one, apply the roles in manifests/base/rbac.yaml, or pass --tls-cert-file',
      );
    } else if (problem !== this.#lastProblem) {
      this.#options.logger.warn({ problem }, 'cannot keep the serving certificate and caBundle up to date; retrying');
    }
    this.#lastProblem = problem;
    return backoffMs(++this.#failures, isPermanent ? FORBIDDEN_RETRY : RETRY);
  }

  async #reconcile(): Promise<number> {
    const { client, clock, service, lifetimeMs } = this.#options;
    // The APIServices are read before the Secret and patched conditionally, so a stale bundle is never written.
    const apiServices = readApiServices(client, this.#stopping.signal);
    await Promise.allSettled([apiServices]);
    const { secret, keyring } = await this.#load();
    this.#shared = true;
    this.#serve(keyring.current);
    this.#watch();
    const own = (await apiServices).filter((apiService) => pointsAt(apiService, service));
    const published = await this.#publisher.publish(own, toCaBundle(keyring), this.#stopping.signal);
    const settlingMs = Math.min(lifetimeMs / 12, MAX_SETTLING_MS);
    const settled = this.#publishedFor(secret, published) >= settlingMs;
    const state = { now: clock.now(), lifetimeMs, settled };
    const rotated = isManaged(secret) ? await rotate(keyring, state, () => this.#issue()) : undefined;
    if (rotated) {
      await this.#store.write(rotated, secret);
      return 0;
    }
    if (!published) return 1000;
    return keyring.next || keyring.previousCa ? settlingMs / 2 : Math.min(lifetimeMs / 24, MAX_PAUSE_MS);
  }

  async #load(): Promise<{ secret: Secret; keyring: Keyring }> {
    const { service } = this.#options;
    const secret = await this.#store.read();
    const found = secret && readKeyring(secret, service);
    if (found) return { secret, keyring: found };
    if (secret && !isManaged(secret)) {
      throw new UnusableSecretError(
        `the Secret ${getSecretName(service)} was not written by this release, and lacks a tls.crt for ` +
          `${serviceHost(service)} with its tls.key and ca.crt; delete it to have one made`,
      );
    }
    // A Secret that is deleted or damaged under running replicas starts a rotation from what they serve.
    const fresh = await this.#issue();
    const keyring = this.#shared && this.#serving ? { current: this.#serving, next: fresh } : { current: fresh };
    return { secret: await this.#store.write(keyring, secret), keyring };
  }

  /** How long the APIServices have carried the CAs of this version of the Secret. */
  #publishedFor({ metadata }: Secret, published: boolean): number {
    const now = this.#options.clock.monotonic();
    if (!published || !this.#published || this.#published.version !== metadata.resourceVersion) {
      this.#published = published ? { version: metadata.resourceVersion, since: now } : undefined;
    }
    return now - (this.#published?.since ?? now);
  }

  async #issue(): Promise<Generation> {
    const { service, clock, lifetimeMs } = this.#options;
    const { issue } = await import('./issue.ts');
    return issue(service, clock.now() + lifetimeMs);
  }

  #serve(generation: Generation): void {
    if (generation.cert === this.#serving?.cert) return;
    this.#serving = generation;
    this.#options.logger.info({ expires: new Date(getExpiry(generation)).toISOString() }, 'serving a new certificate');
    this.#listeners.notify();
  }

  #watch(): void {
    if (this.#watches.length > 0 || this.#stopping.signal.aborted) return;
    const { watcher, service } = this.#options;
    const onChange = (next: string | undefined, previous: string | undefined): void => {
      if (next !== previous) this.#wake.abort();
    };
    // RBAC grants a watch of one name only when the watch asks for that name.
    this.#watches = [
      watcher.watch<Secret, string>({
        resource: SECRETS,
        namespaces: [service.namespace],
        fieldSelector: `metadata.name=${getSecretName(service)}`,
        metadataOnly: true,
        trim: ({ metadata }) => metadata.resourceVersion ?? '',
        onChange,
      }),
      ...API_SERVICE_NAMES.map((name) =>
        watcher.watch<ApiService, string>({
          resource: API_SERVICES,
          fieldSelector: `metadata.name=${name}`,
          trim: ({ spec }) => JSON.stringify(spec),
          onChange,
        }),
      ),
    ];
  }
}
