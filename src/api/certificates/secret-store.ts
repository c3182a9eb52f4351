import { type KubeClient, resourcePath, unlessAbsent } from '../../kube/client.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { SECRETS, SERVICES } from '../../kube/resources.ts';
import type { ServiceAddress } from './generation.ts';
import { FORMAT, FORMAT_ANNOTATION, getSecretName, type Keyring, type Secret, toSecretData } from './keyring.ts';

/** The Secret that the replicas share. Each write is conditional, so of several that race, one wins. */
export class SecretStore {
  readonly #client: KubeClient;
  readonly #service: ServiceAddress;
  readonly #signal: AbortSignal;
  #hadOwner = false;

  constructor(client: KubeClient, service: ServiceAddress, signal: AbortSignal) {
    this.#client = client;
    this.#service = service;
    this.#signal = signal;
  }

  get #path(): string {
    return resourcePath(SECRETS, this.#service.namespace, getSecretName(this.#service));
  }

  async read(): Promise<Secret | undefined> {
    const secret = await this.#find<Secret>(this.#path, [404]);
    if (secret && 'ownerReferences' in secret.metadata) this.#hadOwner = true;
    return secret;
  }

  /** Rejects with a 409 when another replica wrote first. */
  async write(keyring: Keyring, existing: Secret | undefined): Promise<Secret> {
    const data = toSecretData(keyring);
    const signal = this.#signal;
    if (existing) return this.#client.request({ method: 'PUT', path: this.#path, body: { ...existing, data }, signal });
    const metadata = {
      name: getSecretName(this.#service),
      annotations: { [FORMAT_ANNOTATION]: FORMAT },
      ownerReferences: await this.#owners(),
    };
    const path = resourcePath(SECRETS, this.#service.namespace);
    return this.#client.request({
      method: 'POST',
      path,
      body: { apiVersion: 'v1', kind: 'Secret', metadata, data },
      signal,
    });
  }

  /** The Service owns the Secret, so that uninstalling removes the key too. */
  async #owners(): Promise<object[] | undefined> {
    const { name, namespace } = this.#service;
    const owner = await this.#find<KubeObject>(resourcePath(SERVICES, namespace, name), [403, 404]);
    if (!owner && this.#hadOwner) throw new Error(`the Service ${namespace}/${name} is gone`);
    this.#hadOwner = owner !== undefined;
    return owner && [{ apiVersion: 'v1', kind: 'Service', name, uid: owner.metadata.uid }];
  }

  #find<T>(path: string, absentCodes: number[]): Promise<T | undefined> {
    return unlessAbsent(this.#client.request<T>({ path, signal: this.#signal }), absentCodes);
  }
}
