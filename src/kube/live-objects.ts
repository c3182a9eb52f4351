import { invalidConfiguration, MetricError } from '../support/errors.ts';
import { hasCode, type KubeClient, type RestMapping, resourcePath } from './client.ts';
import type { KubeObject } from './objects.ts';

type Resource = Omit<RestMapping, 'kind' | 'singular'>;

export const POD_RESOURCE: Resource = { group: '', version: 'v1', plural: 'pods', namespaced: true };

const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';
const TIMEOUT_MS = 2000;

/**
 * The names of the objects that a label selector matches, but for those being deleted and for finished pods. Rejects
 * with a MetricError: InvalidConfiguration when the adapter may not list them.
 */
export async function listLiveNames(
  client: KubeClient,
  resource: Resource,
  namespace: string | undefined,
  labelSelector: string,
): Promise<Set<string>> {
  const isPods = resource.group === POD_RESOURCE.group && resource.plural === POD_RESOURCE.plural;
  try {
    const { items } = await client.request<{ items?: KubeObject[] | null }>({
      path: resourcePath(resource, resource.namespaced ? namespace : undefined),
      query: {
        labelSelector: labelSelector || undefined,
        fieldSelector: isPods ? 'status.phase!=Failed,status.phase!=Succeeded' : undefined,
        // From the API server's cache, which spares etcd.
        resourceVersion: '0',
      },
      accept: METADATA_ONLY,
      timeoutMs: TIMEOUT_MS,
    });
    return new Set(items?.filter(({ metadata }) => !metadata.deletionTimestamp).map(({ metadata }) => metadata.name));
  } catch (error) {
    const what = `${resource.plural} cannot be listed`;
    if (!hasCode(error, 403)) throw new MetricError('NotReady', what, 'check the Kubernetes API server');
    throw invalidConfiguration(what, `grant the adapter's ServiceAccount list on ${resource.plural}, or ask by name`);
  }
}
