// The built-in resources that several parts read. Each can be both requested and watched.
import type { ResourceAddress } from './client.ts';
import type { WatchedResource } from './watch.ts';

function builtIn(group: string, kind: string, plural: string): ResourceAddress & WatchedResource {
  return { group, version: 'v1', versions: ['v1'], plural, kind, namespaced: true };
}

export const PODS = builtIn('', 'Pod', 'pods');
export const SERVICES = builtIn('', 'Service', 'services');
export const SECRETS = builtIn('', 'Secret', 'secrets');
export const CONFIG_MAPS = builtIn('', 'ConfigMap', 'configmaps');
export const LEASES = builtIn('coordination.k8s.io', 'Lease', 'leases');
