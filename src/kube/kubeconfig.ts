import { existsSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { parseDocument } from 'yaml';
import { isRecord } from '../support/records.ts';

export interface ClusterEntry {
  server?: string;
  'certificate-authority'?: string;
  'certificate-authority-data'?: string;
  'insecure-skip-tls-verify'?: boolean;
  'tls-server-name'?: string;
  'proxy-url'?: string;
}

export interface UserEntry {
  token?: string;
  tokenFile?: string;
  'client-certificate'?: string;
  'client-key'?: string;
  exec?: { apiVersion?: string; command?: string; env?: { name: string; value: string }[] | null };
  [field: string]: unknown;
}

/** One context of a kubeconfig, with absolute paths. */
export interface ClusterAccess {
  cluster: ClusterEntry;
  user: UserEntry;
  namespace: string;
}

interface ContextEntry {
  cluster?: string;
  user?: string;
  namespace?: string;
}

interface Kubeconfig {
  directory: string;
  content: Record<string, unknown>;
}

const PATH_FIELDS = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile'];

async function read(file: string): Promise<Kubeconfig> {
  if (!existsSync(file)) throw new Error(`the kubeconfig ${file} does not exist; check --kubeconfig`);
  const document = parseDocument(readFileSync(file, 'utf8'), { uniqueKeys: false });
  // The parser's own message quotes the line, which may hold a credential.
  const line = document.errors[0]?.linePos?.[0].line;
  if (line !== undefined) throw new Error(`the kubeconfig ${file} is not valid YAML; mend line ${line}`);
  const content: unknown = document.toJS() ?? {};
  if (!isRecord(content)) throw new Error(`${file} is not a kubeconfig; check --kubeconfig and KUBECONFIG`);
  return { directory: dirname(resolve(file)), content };
}

function withAbsolutePaths(entry: Record<string, unknown>, directory: string): Record<string, unknown> {
  const fields = Object.entries(entry).map(([field, value]): [string, unknown] => {
    if (field === 'exec' && isRecord(value)) return [field, withAbsolutePaths(value, directory)];
    if (typeof value !== 'string' || value === '') return [field, value];
    const isPath = PATH_FIELDS.includes(field) || (field === 'command' && value.includes('/'));
    return [field, isPath ? resolve(directory, value) : value];
  });
  return Object.fromEntries(fields);
}

/** As in kubectl, the first file to name an entry wins. */
function entriesOf<Entry>(configs: Kubeconfig[], kind: 'cluster' | 'user' | 'context'): Map<string, Entry> {
  const entries = new Map<string, Entry>();
  for (const { directory, content } of configs) {
    const list = content[`${kind}s`];
    for (const { name, [kind]: entry } of Array.isArray(list) ? list.filter(isRecord) : []) {
      if (entries.has(String(name))) continue;
      entries.set(String(name), withAbsolutePaths(isRecord(entry) ? entry : {}, directory) as Entry);
    }
  }
  return entries;
}

function pick<Entry>(entries: Map<string, Entry>, kind: string, name: string | number): Entry {
  const entry = entries.get(String(name));
  if (entry) return entry;
  const fix = entries.size > 0 ? `it has ${[...entries.keys()].slice(0, 20).join(', ')}` : 'add one';
  throw new Error(`the kubeconfig has no ${kind} "${name}"; ${fix}`);
}

/** KubeConfig's own loader drops `tokenFile`, and refuses files that repeat a name. */
export async function readKubeconfigs(files: readonly string[], contextName?: string): Promise<ClusterAccess> {
  const configs = await Promise.all(files.map(read));
  const name = contextName ?? (configs.map(({ content }) => content['current-context']).find(Boolean) as string);
  if (!name) throw new Error('the kubeconfig has no current context; set one with "kubectl config use-context"');
  const context = pick(entriesOf<ContextEntry>(configs, 'context'), 'context', name);
  return {
    cluster: pick(entriesOf<ClusterEntry>(configs, 'cluster'), 'cluster', context.cluster ?? ''),
    user: context.user ? pick(entriesOf<UserEntry>(configs, 'user'), 'user', context.user) : {},
    namespace: String(context.namespace || 'default'),
  };
}
