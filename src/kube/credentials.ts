import type { RequestOptions } from 'node:https';
import type { KubeConfig, User } from '@kubernetes/client-node';
import { type ClusterAccess, createKubeConfig, getTokenFile } from './kubeconfig.ts';

const TUNNEL_TIMEOUT_MS = 30_000;

export interface Credentials {
  tls: Pick<RequestOptions, 'ca' | 'cert' | 'key' | 'servername' | 'rejectUnauthorized'>;
  headers: Record<string, string>;
  /** The agent to use where the cluster is behind a proxy. */
  proxy?: RequestOptions['agent'];
}

/** Reads files afresh on each call. `refused` says that the last credentials got a 401, so a plugin must run again. */
export type CredentialSource = (refused: boolean) => Promise<Credentials>;

/** Plugins choose their answer's version by this variable, which KubeConfig does not set. */
function withExecInfo(user: User): User {
  const exec = user.exec as { apiVersion?: string; env?: object[] | null } | undefined;
  if (!exec) return user;
  const value = JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec: { interactive: false } });
  return { ...user, exec: { ...exec, env: [...(exec.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value }] } };
}

async function readCredentials(config: KubeConfig): Promise<Credentials> {
  const proxyUrl = config.getCurrentCluster()?.proxyUrl;
  // Without a timeout, an HTTP proxy that never answers would keep the process from exiting.
  const options: RequestOptions = proxyUrl?.startsWith('http') ? { timeout: TUNNEL_TIMEOUT_MS } : {};
  await config.applyToHTTPSOptions(options);
  const { ca, cert, key, servername, rejectUnauthorized = true, auth, agent } = options;
  const headers = { ...(options.headers as Record<string, string>) };
  // KubeConfig keeps the newline at the end of a token file, which no header may hold.
  if (headers.Authorization) headers.Authorization = headers.Authorization.trim();
  else if (auth) headers.Authorization = `Basic ${Buffer.from(auth).toString('base64')}`;
  return { tls: { ca, cert, key, servername, rejectUnauthorized }, headers, proxy: proxyUrl ? agent : undefined };
}

export function credentialSource({ cluster, user }: ClusterAccess): CredentialSource {
  // As in kubectl, no credential is sent over plain HTTP, which is how `kubectl proxy` is reached.
  if (cluster.server.startsWith('http:')) return () => Promise.resolve({ tls: {}, headers: {} });
  let config: KubeConfig | undefined;
  return async (refused) => {
    // A KubeConfig caches a plugin's token until it expires, and a token file for a minute. A new one has no cache.
    if (!config || refused || getTokenFile(user)) {
      config = await createKubeConfig();
      config.loadFromClusterAndUser(cluster, withExecInfo(user));
    }
    return readCredentials(config);
  };
}
