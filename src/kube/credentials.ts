import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { ClusterAccess, UserEntry } from './kubeconfig.ts';

export interface Credentials {
  tls: Pick<RequestOptions, 'ca' | 'cert' | 'key' | 'servername' | 'rejectUnauthorized'>;
  headers: Record<string, string>;
  /** Set where the cluster is behind a `proxy-url`. */
  proxy?: RequestOptions['agent'];
}

/** Reads files afresh on each call. `refused` says that the last ones got a 401, so a plugin must run again. */
export type CredentialSource = (refused: boolean) => Promise<Credentials>;

async function bearerHeader({ token, tokenFile }: UserEntry): Promise<Record<string, string>> {
  const text = tokenFile ? await readFile(tokenFile, 'utf8') : token;
  return text ? { Authorization: `Bearer ${String(text).trim()}` } : {};
}

async function tokenCredentials({ cluster, user }: ClusterAccess): Promise<Credentials> {
  const { 'certificate-authority': file, 'certificate-authority-data': data } = cluster;
  const tls = {
    ca: data ? Buffer.from(data, 'base64') : file && (await readFile(file)),
    servername: cluster['tls-server-name'],
    rejectUnauthorized: cluster['insecure-skip-tls-verify'] !== true,
  };
  return { tls, headers: await bearerHeader(user) };
}

/** Plugins choose their answer's version by this variable, which KubeConfig does not set. */
function withExecInfo({ exec, ...user }: UserEntry): UserEntry {
  if (!exec) return user;
  const value = JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec: { interactive: false } });
  return { ...user, exec: { ...exec, env: [...(exec.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value }] } };
}

async function loadKubeConfig({ cluster, user }: ClusterAccess): Promise<KubeConfig> {
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  const config = new KubeConfig();
  const name = 'chosen';
  config.loadFromString(
    JSON.stringify({
      'current-context': name,
      contexts: [{ name, context: { cluster: name, user: name } }],
      clusters: [{ name, cluster }],
      users: [{ name, user: withExecInfo(user) }],
    }),
  );
  return config;
}

async function kubeConfigCredentials(config: KubeConfig, { cluster, user }: ClusterAccess): Promise<Credentials> {
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  const { ca, cert, key, servername, rejectUnauthorized = true, auth, agent } = options;
  const headers = {
    ...(auth && { Authorization: `Basic ${Buffer.from(auth).toString('base64')}` }),
    ...(options.headers as Record<string, string>),
    ...(await bearerHeader(user)),
  };
  return {
    tls: { ca, cert, key, servername, rejectUnauthorized },
    headers,
    proxy: cluster['proxy-url'] ? agent : undefined,
  };
}

export function credentialSource(access: ClusterAccess): CredentialSource {
  const { cluster, user } = access;
  // As in kubectl, no credential travels in the clear; this is the way to `kubectl proxy`.
  if (cluster.server?.startsWith('http:')) return () => Promise.resolve({ tls: {}, headers: {} });
  // KubeConfig loads every generated API, which a plain token, such as a pod's, can do without.
  const plainToken = Object.keys(user).every((field) => field === 'token' || field === 'tokenFile');
  if (plainToken && !cluster['proxy-url']) return () => tokenCredentials(access);
  let config: KubeConfig | undefined;
  return async (refused) => {
    if (refused || !config) config = await loadKubeConfig(access);
    return kubeConfigCredentials(config, access);
  };
}
