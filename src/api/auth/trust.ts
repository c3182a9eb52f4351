import type { X509Certificate } from 'node:crypto';
import type { KubeObject, Labels, V1ConfigMap } from '../../kube/objects.ts';
import { CONFIG_MAPS } from '../../kube/resources.ts';
import type { Watch, Watcher } from '../../kube/watch.ts';
import type { Cancel, Clock } from '../../support/clock.ts';
import { errorMessage } from '../../support/errors.ts';
import { followFiles } from '../../support/follow-files.ts';
import type { Logger } from '../../support/logger.ts';
import { parseBundle } from './chain.ts';
import type { AuthOptions, ProxyHeaders } from './options.ts';

export interface FrontProxy {
  bundle: readonly X509Certificate[];
  /** An empty list admits any name. */
  allowedNames: readonly string[];
  headers: ProxyHeaders;
}

/** The trusted CAs. A change makes a new object, which tells open connections to verify their certificates again. */
export interface Trust {
  clients?: readonly X509Certificate[];
  frontProxy?: FrontProxy;
}

const CONFIG_MAP_NAME = 'extension-apiserver-authentication';

function parsePublishedTrust(data: Labels): Trust {
  const list = (key: string): string[] => (JSON.parse(data[`requestheader-${key}`] || '[]') as string[] | null) ?? [];
  const names = (key: string): string[] => list(key).map((name) => name.trim().toLowerCase());
  const { 'client-ca-file': clientCa, 'requestheader-client-ca-file': proxyCa } = data;
  const headers = {
    username: names('username-headers'),
    uid: names('uid-headers'),
    group: names('group-headers'),
    extraPrefixes: names('extra-headers-prefix'),
  };
  return {
    clients: clientCa ? parseBundle(clientCa) : undefined,
    frontProxy: proxyCa ? { bundle: parseBundle(proxyCa), allowedNames: list('allowed-names'), headers } : undefined,
  };
}

/** Follows the CAs that the cluster publishes and those in the operator's files. The files take precedence. */
export class TrustSource {
  current: Trust = {};
  #published: Trust | undefined;
  readonly #fromFiles: Trust = {};
  readonly #stops: Cancel[] = [];
  readonly #watch: Watch<Labels> | undefined;
  readonly #options: AuthOptions;
  readonly #services: { clock: Clock; logger: Logger };

  constructor(options: AuthOptions, services: { watcher: Watcher; clock: Clock; logger: Logger }) {
    this.#options = options;
    this.#services = services;
    const { clientCaFile, frontProxy, skipLookup } = options;
    if (clientCaFile) this.#follow(clientCaFile, (clients) => ({ clients }));
    if (frontProxy) this.#follow(frontProxy.caFile, (bundle) => ({ frontProxy: { ...frontProxy, bundle } }));
    if (skipLookup || (clientCaFile && frontProxy)) return;
    this.#watch = services.watcher.watch({
      resource: CONFIG_MAPS,
      namespaces: ['kube-system'],
      fieldSelector: `metadata.name=${CONFIG_MAP_NAME}`,
      trim: (raw: KubeObject<V1ConfigMap>) => raw.data ?? {},
      onChange: (data) => data && this.#publish(data),
    });
  }

  isSynced(): boolean {
    if (!this.#watch || this.#published) return true;
    const failed = this.#watch.problem !== undefined || this.#watch.state !== 'syncing';
    return failed && this.#options.tolerateLookupFailure;
  }

  stop(): void {
    this.#watch?.stop();
    for (const stop of this.#stops) stop();
  }

  #follow(path: string, use: (bundle: X509Certificate[]) => Trust): void {
    try {
      const stop = followFiles([path], this.#services, ([pem = '']) => {
        Object.assign(this.#fromFiles, use(parseBundle(pem)));
        this.#merge();
      });
      this.#stops.push(stop);
    } catch (error) {
      this.stop();
      throw new Error(`${path} cannot be used as a CA bundle: ${errorMessage(error)}`);
    }
  }

  #publish(data: Labels): void {
    try {
      this.#published = parsePublishedTrust(data);
      this.#merge();
    } catch (error) {
      const fields = { error: errorMessage(error) };
      this.#services.logger.error(
        fields,
        `kube-system/${CONFIG_MAP_NAME} is malformed; the last good one stays in use`,
      );
    }
  }

  #merge(): void {
    this.current = { ...this.#published, ...this.#fromFiles };
  }
}
