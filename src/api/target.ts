import { isDnsLabel } from '../kube/names.ts';
import { formatSelector, parseSelector, type Selector } from '../kube/selector.ts';
import { errorMessage } from '../support/errors.ts';
import { parseBoolean } from '../support/numbers.ts';
import type { ApiGroup } from './groups.ts';
import type { CustomRequest, ExternalRequest, MetricRequest } from './provider.ts';
import { StatusError } from './status.ts';

/** What a metric's URL asks for. One is kept for each URL in use, so it holds little. */
export interface Target {
  group: ApiGroup;
  version: string;
  explain: boolean;
  /** As the HPA controller asks. */
  request: MetricRequest;
  /** As anyone else asks; made on first use. */
  listing: MetricRequest | undefined;
}

export const MAX_SEGMENT_LENGTH = 1024;

const UNROUTABLE = /^\.{0,2}$|[/\p{Cc}]/u;
const NONE: readonly never[] = Object.freeze([]);

const SHAPES = {
  external: 'namespaces/NAMESPACE/METRIC',
  custom: 'namespaces/NAMESPACE/RESOURCE/NAME/METRIC, namespaces/NAMESPACE/metrics/METRIC or RESOURCE/NAME/METRIC',
};

export function noSuchPath(): StatusError {
  return new StatusError(404, 'the server could not find the requested resource; /apis lists what it serves');
}

function decodeSegment(text: string): string {
  if (text.length > MAX_SEGMENT_LENGTH) {
    throw new StatusError(400, `a part of the path is over ${MAX_SEGMENT_LENGTH} characters long; shorten it`);
  }
  let segment: string;
  try {
    segment = decodeURIComponent(text);
  } catch {
    throw new StatusError(400, 'the path holds a broken escape; write "%" as %25');
  }
  if (UNROUTABLE.test(segment)) throw noSuchPath();
  return segment;
}

function checkNamespace(name: string): string {
  if (isDnsLabel(name)) return name;
  throw new StatusError(400, `"${name}" is no namespace name; use lowercase letters, digits and "-"`);
}

function selectorIn(query: URLSearchParams, parameter: string): Selector {
  try {
    const selector = parseSelector(query.get(parameter) ?? '');
    return selector.length === 0 ? NONE : selector;
  } catch (error) {
    throw new StatusError(400, `${parameter}: ${errorMessage(error)}`);
  }
}

function externalRequest(path: string[], query: URLSearchParams): ExternalRequest | undefined {
  const [root, namespace = '', metric = ''] = path;
  if (root !== 'namespaces' || path.length !== 3) return undefined;
  const metricSelector = selectorIn(query, 'labelSelector');
  return {
    api: 'external',
    namespace: checkNamespace(namespace),
    metric: metric.toLowerCase(),
    metricSelector,
    metricSelectorText: formatSelector(metricSelector),
    fromController: true,
    via: NONE,
  };
}

function describedIn(path: string[]): Pick<CustomRequest, 'namespace' | 'resource' | 'name'> | undefined {
  const [first = '', second = '', third = '', fourth = ''] = path;
  if (first !== 'namespaces') {
    return path.length === 3 ? { namespace: undefined, resource: first, name: second } : undefined;
  }
  // Access is granted for the first namespace, so the path must not describe another.
  if (third === 'namespaces' && fourth !== second) return undefined;
  if (path.length === 5) return { namespace: checkNamespace(second), resource: third, name: fourth };
  if (path.length !== 4 || third !== 'metrics') return undefined;
  return { namespace: second === '*' ? undefined : checkNamespace(second), resource: first, name: second };
}

function customRequest(path: string[], query: URLSearchParams): CustomRequest | undefined {
  const described = describedIn(path);
  if (!described) return undefined;
  const metricSelector = selectorIn(query, 'metricLabelSelector');
  const objectSelector = selectorIn(query, 'labelSelector');
  return {
    api: 'custom',
    namespace: described.namespace,
    resource: described.resource,
    name: described.name,
    metric: path.at(-1) ?? '',
    metricSelector,
    metricSelectorText: formatSelector(metricSelector),
    objectSelector,
    objectSelectorText: formatSelector(objectSelector),
    fromController: true,
    via: NONE,
  };
}

/** Throws a StatusError. */
export function parseTarget(url: string, groups: readonly ApiGroup[]): Target {
  const mark = url.includes('?') ? url.indexOf('?') : url.length;
  const [root, name, wanted, ...path] = url.slice(1, mark).replace(/\/$/, '').split('/').map(decodeSegment);
  const group = groups.find((candidate) => candidate.name === name);
  const version = group?.versions.find((candidate) => candidate === wanted);
  if (root !== 'apis' || !group || !version) throw noSuchPath();
  const query = new URLSearchParams(url.slice(mark));
  if (parseBoolean(query.get('watch') ?? '')) throw new StatusError(405, 'metrics cannot be watched; read them again');
  const request = group.api === 'external' ? externalRequest(path, query) : customRequest(path, query);
  if (!request) throw new StatusError(404, `the path names no metric; end it with ${SHAPES[group.api]}`);
  return { group, version, explain: parseBoolean(query.get('explain') ?? '') ?? false, request, listing: undefined };
}
