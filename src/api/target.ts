import type { FromSchema } from 'json-schema-to-ts';
import { formatSelector, parseSelector, type Selector } from '../kube/selector.ts';
import { errorMessage } from '../support/errors.ts';
import type { Api, ApiGroup } from './groups.ts';
import type { CustomRequest, MetricRequest } from './provider.ts';
import { CUSTOM_QUERY, EXTERNAL_QUERY, SEGMENT } from './schemas.ts';
import { StatusError } from './status.ts';

/** What a read asks for, and of which API. */
export interface Target {
  group: ApiGroup;
  version: string;
  request: MetricRequest;
}

/** The parameters of all the paths below. */
export interface MetricParams {
  namespace?: string;
  resource?: string;
  name?: string;
  metric: string;
}

export type MetricQuery = FromSchema<typeof CUSTOM_QUERY>;

interface MetricPath {
  /** Part of the operation's name in OpenAPI. */
  scope: string;
  url: string;
  params: { [Name in keyof MetricParams]: { type: 'string'; format?: string } };
}

const NAMESPACE = { ...SEGMENT, format: 'namespace' };

/** Each shape of path under `/apis/GROUP/VERSION`. */
export const METRIC_PATHS: Readonly<Record<Api, readonly MetricPath[]>> = {
  external: [
    { scope: 'Namespaced', url: '/namespaces/:namespace/:metric', params: { namespace: NAMESPACE, metric: SEGMENT } },
  ],
  custom: [
    {
      scope: 'Namespaced',
      url: '/namespaces/:namespace/:resource/:name/:metric',
      params: { namespace: NAMESPACE, resource: SEGMENT, name: SEGMENT, metric: SEGMENT },
    },
    {
      scope: 'Namespace',
      url: '/namespaces/:namespace/metrics/:metric',
      params: { namespace: { ...SEGMENT, format: 'namespace-or-wildcard' }, metric: SEGMENT },
    },
    {
      scope: 'Cluster',
      url: '/:resource/:name/:metric',
      params: { resource: SEGMENT, name: SEGMENT, metric: SEGMENT },
    },
  ],
};

export const METRIC_QUERIES = { external: EXTERNAL_QUERY, custom: CUSTOM_QUERY };

export function noSuchMetricPath(api: Api): StatusError {
  const shapes = METRIC_PATHS[api].map(({ url }) =>
    url.slice(1).replace(/:(\w+)/g, (_, name: string) => name.toUpperCase()),
  );
  const last = shapes.pop();
  const choices = shapes.length > 0 ? `${shapes.join(', ')} or ${last}` : last;
  return new StatusError(404, `the path names no metric; end it with ${choices}`);
}

function readSelector(query: MetricQuery, parameter: 'labelSelector' | 'metricLabelSelector'): Selector {
  try {
    return parseSelector(query[parameter] ?? '');
  } catch (error) {
    throw new StatusError(400, `${parameter}: ${errorMessage(error)}`);
  }
}

function describeObject(params: MetricParams): Pick<CustomRequest, 'namespace' | 'resource' | 'name'> {
  const { namespace, resource, name = namespace ?? '' } = params;
  if (resource === undefined) return { namespace: name === '*' ? undefined : name, resource: 'namespaces', name };
  // Access is granted for the path's namespace, so the path must not describe another.
  if (resource === 'namespaces' && name !== namespace) throw noSuchMetricPath('custom');
  return { namespace, resource, name };
}

/** Throws a StatusError. */
export function toMetricRequest(
  api: Api,
  { params, query }: { params: MetricParams; query: MetricQuery },
  { fromController, via }: Pick<MetricRequest, 'fromController' | 'via'>,
): MetricRequest {
  if (api === 'external') {
    const metricSelector = readSelector(query, 'labelSelector');
    return {
      api,
      namespace: params.namespace ?? '',
      metric: params.metric.toLowerCase(),
      metricSelector,
      metricSelectorText: formatSelector(metricSelector),
      fromController,
      via,
    };
  }
  const { namespace, resource, name } = describeObject(params);
  const metricSelector = readSelector(query, 'metricLabelSelector');
  const objectSelector = readSelector(query, 'labelSelector');
  return {
    api,
    namespace,
    resource,
    name,
    metric: params.metric,
    metricSelector,
    metricSelectorText: formatSelector(metricSelector),
    objectSelector,
    objectSelectorText: formatSelector(objectSelector),
    fromController,
    via,
  };
}
