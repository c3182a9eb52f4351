import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { delimiter, join } from 'node:path';
import type { Clock } from '../support/clock.ts';
import type { Environment } from '../support/environment.ts';
import { bypassesProxy, readProxy } from '../support/proxy.ts';
import type { KubeClient } from './client.ts';
import { Connections } from './connections.ts';
import { credentialSource } from './credentials.ts';
import { HttpKubeClient } from './http-client.ts';
import { type ClusterAccess, readKubeconfigs, tokenFileProvider } from './kubeconfig.ts';

export const SERVICE_ACCOUNT_DIRECTORY = '/var/run/secrets/kubernetes.io/serviceaccount';

export interface ConnectOptions {
  kubeconfig?: string;
  context?: string;
  env: Environment;
  clock: Clock;
  /** Where the pod's token is mounted. */
  serviceAccountDirectory?: string;
  /** Follows HTTPS_PROXY and NO_PROXY in `env`, as kubectl does. A kubeconfig's `proxy-url` applies either way. */
  useProxyEnvironment?: boolean;
}

function kubeconfigFiles({ kubeconfig, env }: ConnectOptions): string[] {
  if (kubeconfig) return [kubeconfig];
  const home = env.HOME ?? env.USERPROFILE;
  const usual = home ? [join(home, '.kube', 'config')] : [];
  return (env.KUBECONFIG ? env.KUBECONFIG.split(delimiter) : usual).filter((file) => existsSync(file));
}

/** The API server's address as a pod is told it. Undefined outside a pod. */
export function inClusterServer(env: Environment): string | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = env;
  return host ? `https://${isIPv6(host) ? `[${host}]` : host}:${port}` : undefined;
}

/** The entries that KubeConfig's `loadFromCluster` makes, which can read only the process's own environment. */
function inClusterAccess({ env, serviceAccountDirectory = SERVICE_ACCOUNT_DIRECTORY }: ConnectOptions): ClusterAccess {
  const server = inClusterServer(env);
  if (!server) {
    const tried = env.KUBECONFIG
      ? `KUBECONFIG (${env.KUBECONFIG}) names no file that exists`
      : 'there is no kubeconfig';
    throw new Error(`${tried}, and this is not a pod; pass --kubeconfig, or set KUBECONFIG`);
  }
  const file = (name: string): string => join(serviceAccountDirectory, name);
  if (!existsSync(file('token'))) {
    throw new Error(`the pod has no token at ${file('token')}; set automountServiceAccountToken: true`);
  }
  return {
    cluster: { name: 'in-cluster', server, caFile: file('ca.crt'), skipTLSVerify: false },
    user: { name: 'in-cluster', authProvider: tokenFileProvider(file('token')) },
    namespace: existsSync(file('namespace')) ? readFileSync(file('namespace'), 'utf8').trim() : 'default',
  };
}

function parseServer(address: string): URL {
  const server = URL.parse(address.includes('://') ? address : `https://${address}`);
  if (server && /^https?:$/.test(server.protocol)) return server;
  throw new Error("the kubeconfig's cluster has no usable server; write it like https://host:6443");
}

function proxyFromEnvironment(server: URL, { env, useProxyEnvironment }: ConnectOptions): string | undefined {
  if (!useProxyEnvironment || server.protocol !== 'https:' || bypassesProxy(env, server)) return undefined;
  // Go lets a SOCKS proxy resolve the server's name, which KubeConfig does only for socks5h.
  return readProxy(env, 'HTTPS_PROXY', ['http', 'https', 'socks5', 'socks5h'])?.href.replace(/^socks5:/, 'socks5h:');
}

/**
 * Finds credentials in kubectl's order: the given file, KUBECONFIG, ~/.kube/config, the pod's ServiceAccount.
 * It sends nothing yet. Rejects with an Error that names the fix.
 */
export async function connect(options: ConnectOptions): Promise<KubeClient> {
  const files = kubeconfigFiles(options);
  if (files.length === 0 && options.context) {
    throw new Error(`there is no kubeconfig to hold the context "${options.context}"; pass --kubeconfig`);
  }
  const access = files.length > 0 ? await readKubeconfigs(files, options.context) : inClusterAccess(options);
  const server = parseServer(access.cluster.server.trim());
  const proxyUrl = access.cluster.proxyUrl || proxyFromEnvironment(server, options);
  const source = credentialSource({ ...access, cluster: { ...access.cluster, server: server.href, proxyUrl } });
  const connections = new Connections(server, source, options.clock);
  return new HttpKubeClient(server, access.namespace, connections, options.clock);
}
