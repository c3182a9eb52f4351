import { invalidConfiguration, MetricError } from '../support/errors.ts';
import { hasCode, type KubeClient, metadataOnlyAs, type RestMapping, resourcePath } from './client.ts';
import type { KubeObject } from './objects.ts';
import { PODS } from './resources.ts';

type Resource = Omit<RestMapping, 'kind' | 'singular'>;

export const POD_RESOURCE: Resource = PODS;

const TIMEOUT_MS = 2000;

/**
 * Lists the names of the objects that a label selector matches, except those being deleted and finished pods. Rejects
 * with a MetricError, which is InvalidConfiguration when the adapter may not list them.
 */
export async function listLiveNames(
  client: KubeClient,
  resource: Resource,
  namespace: string | undefined,
  labelSelector: string,
): Promise<Set<string>> {
  const isPods = resource.group === PODS.group && resource.plural === PODS.plural;
  try {
    const { items } = await client.request<{ items?: KubeObject[] | null }>({
      path: resourcePath(resource, resource.namespaced ? namespace : undefined),
      query: {
        labelSelector: labelSelector || undefined,
        fieldSelector: isPods ? 'status.phase!=Failed,status.phase!=Succeeded' : undefined,
        // This reads from the API server's cache, which spares etcd.
        resourceVersion: '0',
      },
      accept: metadataOnlyAs('PartialObjectMetadataList'),
      timeoutMs: TIMEOUT_MS,
    });
    return new Set(items?.filter(({ metadata }) => !metadata.deletionTimestamp).map(({ metadata }) => metadata.name));
  } catch (error) {
    const what = `${resource.plural} cannot be listed`;
    if (!hasCode(error, 403)) throw new MetricError('NotReady', what, 'check the Kubernetes API server');
    throw invalidConfiguration(what, `grant the adapter's ServiceAccount list on ${resource.plural}, or ask by name`);
  }
}
