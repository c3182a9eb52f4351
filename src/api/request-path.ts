import { API_GROUPS } from './groups.ts';
import type { MetricRequest } from './provider.ts';

function splitPath(request: MetricRequest): string[] {
  const scope = request.namespace === undefined ? [] : ['namespaces', request.namespace];
  if (request.api === 'external') return scope;
  if (request.resource === 'namespaces') return ['namespaces', request.name, 'metrics'];
  return [...scope, request.resource, request.name];
}

/** Returns the path and query that ask for a request. Equal requests give equal text. */
export function requestPath(request: MetricRequest, version = API_GROUPS[request.api].versions[0]): string {
  const selectors =
    request.api === 'external'
      ? { labelSelector: request.metricSelectorText }
      : { labelSelector: request.objectSelectorText, metricLabelSelector: request.metricSelectorText };
  const query = new URLSearchParams(Object.entries(selectors).filter(([, text]) => text !== '')).toString();
  const path = [...splitPath(request), request.metric].map(encodeURIComponent).join('/');
  return `/apis/${API_GROUPS[request.api].name}/${version}/${path}${query && `?${query}`}`;
}
