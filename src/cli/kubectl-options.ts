import type { KubeClient, RestMapper } from '../kube/client.ts';
import { connect } from '../kube/connect.ts';
import { createRestMapper } from '../kube/rest-mapper.ts';
import { isLabelValue } from '../kube/selector.ts';
import { type Flag, type Flags, UsageError } from '../support/flags.ts';
import type { Io } from './command.ts';

export const CONNECTION_FLAGS: readonly Flag[] = [
  { name: 'kubeconfig', value: 'FILE', help: 'the kubeconfig; by default $KUBECONFIG, then ~/.kube/config' },
  { name: 'context', value: 'NAME', help: 'the kubeconfig context; by default the current one' },
];

export const NAMESPACE_FLAG: Flag = {
  name: 'namespace',
  short: 'n',
  value: 'NAME',
  help: "the namespace; by default the context's",
};

export const ALL_NAMESPACES_FLAG: Flag = { name: 'all-namespaces', short: 'A', help: 'look in every namespace' };

export const OUTPUT_FLAG: Flag = { name: 'output', short: 'o', value: 'FORMAT', default: 'text', help: 'text or json' };

export function wantsJson(flags: Flags): boolean {
  return flags.choice('output', ['text', 'json']) === 'json';
}

/** The value of `-n`, if it was given. */
export function namespaceFlag(flags: Flags): string | undefined {
  const namespace = flags.text('namespace')?.toLowerCase();
  if (namespace === undefined || isLabelValue(namespace)) return namespace;
  throw new UsageError(`--namespace cannot be "${namespace}"; a namespace's name has letters, digits and "-"`);
}

/** The namespace to look in: undefined for `-A`, which wins over `-n` as it does in kubectl. */
export function readNamespaceScope(flags: Flags, cluster: { namespace: string }): string | undefined {
  return flags.boolean('all-namespaces') ? undefined : (namespaceFlag(flags) ?? cluster.namespace);
}

export interface Connection extends Disposable {
  kube: KubeClient;
  mapper: RestMapper;
}

/** Connects as kubectl would. Disposing of it closes the connection, and so does an interruption. */
export async function connectCluster(flags: Flags, { env, clock, signal }: Io): Promise<Connection> {
  const kube = await connect({
    kubeconfig: flags.text('kubeconfig'),
    context: flags.text('context'),
    env,
    clock,
    useProxyEnvironment: true,
  });
  const close = (): void => kube.close();
  signal.addEventListener('abort', close, { once: true });
  return { kube, mapper: createRestMapper({ client: kube, clock }), [Symbol.dispose]: close };
}
