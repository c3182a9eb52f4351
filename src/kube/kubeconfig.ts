// KubeConfig reads the entries. This file adds what it lacks beside kubectl: `tokenFile`, the rule for merging files,
// a plugin's relative path, and errors that quote no credential.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Cluster, KubeConfig, User } from '@kubernetes/client-node';
import { parseDocument } from 'yaml';
import { isRecord } from '../support/records.ts';

/** One context of a kubeconfig, with absolute paths. */
export interface ClusterAccess {
  cluster: Cluster;
  user: User;
  namespace: string;
}

export async function createKubeConfig(): Promise<KubeConfig> {
  // The library takes long to load, and a command that reads only files never needs it.
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  return new KubeConfig();
}

/** KubeConfig takes a token file only in the form of an auth provider. */
export function tokenFileProvider(tokenFile: string): object {
  return { name: 'tokenFile', config: { tokenFile } };
}

export function getTokenFile(user: User): string | undefined {
  return (user.authProvider as { config?: { tokenFile?: string } } | undefined)?.config?.tokenFile;
}

function readYaml(file: string): Record<string, unknown> {
  if (!existsSync(file)) throw new Error(`the kubeconfig ${file} does not exist; check --kubeconfig`);
  const document = parseDocument(readFileSync(file, 'utf8'), { uniqueKeys: false });
  // The parser's own message quotes the line, which may hold a credential.
  const line = document.errors[0]?.linePos?.[0].line;
  if (line !== undefined) throw new Error(`the kubeconfig ${file} is not valid YAML; mend line ${line}`);
  const content: unknown = document.toJS() ?? {};
  if (!isRecord(content)) throw new Error(`${file} is not a kubeconfig; check --kubeconfig and KUBECONFIG`);
  return content;
}

/** Rewrites, in place, the fields of a user that KubeConfig would ignore or misread. */
function adaptUser(user: Record<string, unknown>, directory: string): void {
  const { tokenFile, exec } = user;
  if (isRecord(exec) && typeof exec.command === 'string' && exec.command.includes('/')) {
    exec.command = resolve(directory, exec.command);
  }
  if (typeof tokenFile === 'string' && tokenFile !== '') {
    user['auth-provider'] = tokenFileProvider(resolve(directory, tokenFile));
    // As in kubectl, the file wins over the other sources of a token.
    delete user.token;
    delete user.exec;
  }
}

async function loadFile(file: string): Promise<KubeConfig> {
  const content = readYaml(file);
  const directory = dirname(resolve(file));
  for (const { user } of [content.users].flat().filter(isRecord)) if (isRecord(user)) adaptUser(user, directory);
  const config = await createKubeConfig();
  // A broken entry matters only if the chosen context uses it.
  config.loadFromString(JSON.stringify(content), { onInvalidEntry: 'filter' });
  config.makePathsAbsolute(directory);
  return config;
}

function findEntry<Entry extends { name: string }>(entries: Entry[], kind: string, name: string): Entry {
  const entry = entries.find((other) => String(other.name) === String(name));
  if (entry) return entry;
  const names = [...new Set(entries.map((other) => other.name))].slice(0, 20);
  throw new Error(
    `the kubeconfig has no ${kind} "${name}"; ${names.length > 0 ? `it has ${names.join(', ')}` : 'add one'}`,
  );
}

/** As in kubectl, the first file to name an entry wins. KubeConfig's own merge refuses a repeated name. */
export async function readKubeconfigs(files: readonly string[], contextName?: string): Promise<ClusterAccess> {
  const configs = await Promise.all(files.map(loadFile));
  const name = contextName ?? configs.map((config) => config.currentContext).find(Boolean);
  if (!name) throw new Error('the kubeconfig has no current context; set one with "kubectl config use-context"');
  const contexts = configs.flatMap((config) => config.contexts);
  const clusters = configs.flatMap((config) => config.clusters);
  const users = configs.flatMap((config) => config.users);
  const context = findEntry(contexts, 'context', name);
  return {
    cluster: findEntry(clusters, 'usable server for the cluster', context.cluster),
    user: context.user ? findEntry(users, 'user', context.user) : { name: 'anonymous' },
    namespace: String(context.namespace ?? 'default'),
  };
}
