import { MetricError, messageOf } from '../support/errors.ts';
import { hasCode, type KubeClient, type RestMapping, resourcePath } from './client.ts';
import type { KubeObject } from './objects.ts';

const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';
const TIMEOUT_MS = 2000;

/** The names of the objects that a label selector matches. Rejects with a MetricError. */
export async function listNames(
  client: KubeClient,
  mapping: RestMapping,
  namespace: string | undefined,
  labelSelector: string,
): Promise<Set<string>> {
  try {
    const { items } = await client.request<{ items?: KubeObject[] | null }>({
      path: resourcePath(mapping, mapping.namespaced ? namespace : undefined),
      query: { labelSelector: labelSelector || undefined, resourceVersion: '0' },
      accept: METADATA_ONLY,
      timeoutMs: TIMEOUT_MS,
    });
    return new Set(items?.map(({ metadata }) => metadata.name));
  } catch (error) {
    const fix = hasCode(error, 403)
      ? `grant the adapter's ServiceAccount list on ${mapping.plural}, or ask by name`
      : 'check the Kubernetes API server';
    throw new MetricError('NotReady', `${mapping.plural} cannot be listed: ${messageOf(error)}`, fix);
  }
}
