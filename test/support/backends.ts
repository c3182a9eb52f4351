import type { Manifest } from './admin.ts';

const apiVersion = 'tidegauge.dev/v1alpha1';
const LABELLED = { 'tidegauge.dev/credentials': 'true' };

export function metricBackend(namespace: string, name: string, spec: object): Manifest {
  return { apiVersion, kind: 'MetricBackend', metadata: { namespace, name }, spec };
}

export function clusterMetricBackend(name: string, spec: object): Manifest {
  return { apiVersion, kind: 'ClusterMetricBackend', metadata: { name }, spec };
}

/** Labelled for the adapter, unless other labels are given. */
export function secret(
  namespace: string,
  name: string,
  values: Record<string, string>,
  labels: object = LABELLED,
): Manifest {
  const data = Object.fromEntries(
    Object.entries(values).map(([key, value]) => [key, Buffer.from(value).toString('base64')]),
  );
  return { apiVersion: 'v1', kind: 'Secret', metadata: { namespace, name, labels }, data };
}

export function configMap(namespace: string, name: string, data: Record<string, string>): Manifest {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name, labels: LABELLED }, data };
}

export const fromSecret = (name: string, key: string) => ({ secretKeyRef: { name, key } });
