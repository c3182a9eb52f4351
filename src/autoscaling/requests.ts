import { type KubeClient, qualifiedName, type RestMapper, resourcePath } from '../kube/client.ts';
import type { MetricSpec } from '../kube/hpa.ts';
import { type Json, type ObjectRef, parseGroup, type V1APIGroup } from '../kube/objects.ts';
import { formatSelector, fromLabelSelector } from '../kube/selector.ts';
import { getIdentifier } from './metric.ts';

/** A read of a metrics API, ready for `KubeClient.request`. */
export interface MetricRequest {
  path: string;
  query: Record<string, string | undefined>;
}

export interface Cluster {
  kube: Pick<KubeClient, 'request'>;
  mapper: Pick<RestMapper, 'forKind'>;
}

const CUSTOM_GROUP = 'custom.metrics.k8s.io';
const POD_METRICS = { group: 'metrics.k8s.io', version: 'v1beta1', plural: 'pods' };

/** Some adapters serve only v1beta1. When discovery fails, the read that follows says why. */
async function customVersion({ kube }: Cluster): Promise<string> {
  const discovery = kube.request<Json<V1APIGroup>>({ path: `/apis/${CUSTOM_GROUP}` });
  const group = await discovery.catch(() => undefined);
  return group?.preferredVersion?.version ?? 'v1beta2';
}

/** The path segments that name an Object metric's object. */
async function objectSegments({ apiVersion, kind, name }: ObjectRef, { mapper }: Cluster): Promise<string[]> {
  // A namespace's metric is always read for the autoscaler's own namespace.
  if (kind === 'Namespace' && parseGroup(apiVersion || 'v1') === '') return ['metrics'];
  const mapping = await mapper.forKind(apiVersion || 'v1', kind);
  if (!mapping) throw new Error(`the cluster has no kind ${kind} in "${apiVersion}"; correct describedObject`);
  return [qualifiedName(mapping), name];
}

/** Builds the request that the controller makes for a metric. Rejects if the controller would refuse its selector. */
export async function buildRequest(
  spec: MetricSpec,
  { namespace, podSelector }: { namespace: string; podSelector: string },
  cluster: Cluster,
): Promise<MetricRequest> {
  const metric = getIdentifier(spec);
  if (!metric) return { path: resourcePath(POD_METRICS, namespace), query: { labelSelector: podSelector } };
  const selector = formatSelector(fromLabelSelector(metric.selector)) || undefined;
  if (spec.type === 'External') {
    const resource = { group: 'external.metrics.k8s.io', version: 'v1beta1', plural: metric.name.toLowerCase() };
    return { path: resourcePath(resource, namespace), query: { labelSelector: selector } };
  }
  const object = spec.type === 'Object' ? spec.object?.describedObject : undefined;
  const [plural = '', ...name] = object ? await objectSegments(object, cluster) : ['pods', '*'];
  const resource = { group: CUSTOM_GROUP, version: await customVersion(cluster), plural };
  return {
    path: resourcePath(resource, namespace, ...name, metric.name),
    query: { labelSelector: object ? undefined : podSelector, metricLabelSelector: selector },
  };
}
