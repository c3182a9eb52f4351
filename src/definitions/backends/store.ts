import { Validator } from '../../collectors/validator.ts';
import type { Watch, WatchedResource, Watcher } from '../../kube/watch.ts';
import type { Backend } from '../../net/backend.ts';
import { makeBackend } from '../../net/make-backend.ts';
import type { Cancel } from '../../support/clock.ts';
import { MetricError } from '../../support/errors.ts';
import { fingerprint } from '../../support/fingerprint.ts';
import { Listeners } from '../../support/listeners.ts';
import { Credentials } from './credentials.ts';
import { hasTemplates } from './header-templates.ts';
import {
  BackendError,
  type BackendObject,
  CLUSTER_METRIC_BACKENDS,
  METRIC_BACKENDS,
  type RawBackend,
  trimBackend,
} from './objects.ts';
import { resolveSpec } from './spec.ts';

export interface BackendStoreOptions {
  watcher: Watcher;
  /** The adapter's own namespace, which holds the Secrets of ClusterMetricBackends. */
  namespace: string;
  /** Called when the backends of this namespace have changed. Undefined means every namespace. */
  onChange(namespace: string | undefined): void;
}

const changeKey = (outcome: Backend | MetricError): string =>
  outcome instanceof MetricError ? outcome.message : outcome.fingerprint;

/** The watched backends, each with its references resolved and kept up to date. */
export class BackendStore {
  readonly namespaced: Watch<BackendObject>;
  readonly cluster: Watch<BackendObject>;
  readonly #options: BackendStoreOptions;
  readonly #validator = new Validator();
  readonly #credentials: Credentials;
  readonly #outcomes = new WeakMap<BackendObject, Backend | MetricError>();
  readonly #listeners = new Listeners();

  constructor(options: BackendStoreOptions) {
    this.#options = options;
    this.#credentials = new Credentials(options.watcher, (namespace) => this.#credentialsChanged(namespace));
    this.namespaced = this.#watch(METRIC_BACKENDS);
    this.cluster = this.#watch(CLUSTER_METRIC_BACKENDS);
  }

  #watch(resource: WatchedResource): Watch<BackendObject> {
    return this.#options.watcher.watch<RawBackend, BackendObject>({
      resource,
      trim: (raw) => trimBackend(raw, resource, this.#validator),
      onChange: (next, previous) => {
        if (next) this.resolveBackend(next);
        else this.#credentials.keepOnly(new Set(this.all().map((object) => this.#credentialsNamespace(object))));
        if (fingerprint(next?.spec) === fingerprint(previous?.spec)) this.#listeners.notify();
        else this.#changed((next ?? previous)?.namespace);
      },
      onState: () => this.#changed(undefined),
    });
  }

  #credentialsNamespace(object: BackendObject): string {
    return object.namespace || this.#options.namespace;
  }

  #credentialsChanged(namespace: string): void {
    const shared = namespace === this.#options.namespace ? this.cluster.all() : [];
    for (const object of [...this.namespaced.inNamespace(namespace), ...shared]) {
      const before = this.#outcomes.get(object);
      this.#outcomes.delete(object);
      if (!before || changeKey(before) !== changeKey(this.resolveBackend(object))) this.#changed(object.namespace);
    }
  }

  #changed(namespace: string | undefined): void {
    this.#options.onChange(namespace || undefined);
    this.#listeners.notify();
  }

  /** The listener is called after every change, including a change of status alone. */
  subscribe(listener: () => void): Cancel {
    return this.#listeners.add(listener);
  }

  all(): BackendObject[] {
    return [...this.cluster.all(), ...this.namespaced.all()];
  }

  /** Leaves out headers that have templates, because the lookup expands those for each namespace. */
  resolveBackend(object: BackendObject): Backend | MetricError {
    const outcome = object.problem ?? this.#outcomes.get(object) ?? this.#resolve(object);
    this.#outcomes.set(object, outcome);
    return outcome;
  }

  #resolve(object: BackendObject): Backend | MetricError {
    const { spec, title, namespace } = object;
    try {
      const fields = resolveSpec(spec, title, (reference) =>
        this.#credentials.read(this.#credentialsNamespace(object), reference),
      );
      const headers = { ...(!hasTemplates(spec.headers) && spec.headers), ...fields.headers };
      return makeBackend({ ...fields, headers, owner: namespace === '' ? 'operator' : 'tenant' });
    } catch (error) {
      return new BackendError(title, error);
    }
  }

  close(): void {
    this.namespaced.stop();
    this.cluster.stop();
    this.#credentials.keepOnly(new Set());
  }
}
