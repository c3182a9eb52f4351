export type Api = 'custom' | 'external';

export interface ApiGroup {
  api: Api;
  name: string;
  /** The preferred version comes first. */
  versions: readonly [string, ...string[]];
  listKind: string;
}

export const API_GROUPS: Readonly<Record<Api, ApiGroup>> = {
  custom: {
    api: 'custom',
    name: 'custom.metrics.k8s.io',
    versions: ['v1beta2', 'v1beta1'],
    listKind: 'MetricValueList',
  },
  external: {
    api: 'external',
    name: 'external.metrics.k8s.io',
    versions: ['v1beta1'],
    listKind: 'ExternalMetricValueList',
  },
};

/** Lists, with commas, the instances that have delegated a request. */
export const VIA_HEADER = 'x-tidegauge-via';
