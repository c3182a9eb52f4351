import type { KubeObject, V1Ingress } from '../../kube/objects.ts';
import { invalidConfiguration, type MetricError } from '../../support/errors.ts';
import { isRecord, jsonOrUndefined, own } from '../../support/records.ts';

/** The one annotation that skipper itself routes by. Others say where traffic is about to go. */
const ROUTING_ANNOTATION = 'zalando.org/backend-weights';

export type Ingress = KubeObject<V1Ingress>;

interface BackendReference {
  backendName: string;
  weight?: number;
}

export interface RouteGroup extends KubeObject {
  spec?: {
    hosts?: string[];
    backends?: { name: string; type: string }[];
    defaultBackends?: BackendReference[];
    routes?: { backends?: BackendReference[] }[];
  };
}

function needsBackend(kind: string): MetricError {
  return invalidConfiguration(
    `the ${kind} splits its traffic among backends`,
    'name one with the selector label "backend"',
  );
}

function parseWeights(annotation: string, text: string): Record<string, number> {
  const weights = jsonOrUndefined(text);
  if (isRecord(weights) && Object.values(weights).every((weight) => Number.isFinite(weight) && Number(weight) >= 0)) {
    return weights as Record<string, number>;
  }
  throw invalidConfiguration(
    `the Ingress annotation ${annotation} does not hold weights`,
    'write them as JSON, like {"blue": 80, "green": 20}',
  );
}

/** As in skipper, weights are relative, and traffic is split equally when they are all zero. */
function shareAmong(references: readonly BackendReference[], backend: string): number {
  const allZero = references.every(({ weight }) => !weight);
  const total = (some: readonly BackendReference[]): number =>
    some.reduce((sum, { weight }) => sum + (allZero ? 1 : (weight ?? 0)), 0);
  return total(references.filter(({ backendName }) => backendName === backend)) / total(references);
}

/** Returns the backend's share, which must be the same in every split. */
function commonShare(splits: readonly BackendReference[][], backend: string, routes: string): number {
  const [share = 0, ...others] = splits.map((references) => shareAmong(references, backend));
  if (others.every((other) => Math.abs(other - share) < 1e-9)) return share;
  throw invalidConfiguration(
    `${routes} give "${backend}" different shares, and requests are counted by host, not by route`,
    'set weight to the percentage of all requests that it gets',
  );
}

/** The Services of each path of each rule, among which skipper splits that path's requests. */
function servicesByPath({ spec }: Ingress): string[][] {
  return (spec?.rules ?? [])
    .flatMap(({ http }) => [...Map.groupBy(http?.paths ?? [], ({ path }) => path ?? '').values()])
    .map((paths) => [...new Set(paths.flatMap(({ backend }) => backend?.service?.name ?? []))])
    .filter((services) => services.length > 0);
}

/** If the Ingress has no paths, the traffic is split among all the backends that have a weight. */
function weightedShare(weights: Record<string, number>, paths: readonly string[][], backend: string): number {
  const splits = (paths.length > 0 ? paths : [Object.keys(weights)])
    .filter((services) => services.includes(backend))
    .map((services) => services.map((backendName) => ({ backendName, weight: own(weights, backendName) })));
  return commonShare(splits, backend, "the Ingress's paths");
}

/** Takes the highest share in any annotation, so that a backend is scaled before traffic is switched to it. */
export function ingressShare(ingress: Ingress, backend: string | undefined, annotations: readonly string[]): number {
  const paths = servicesByPath(ingress);
  const tables = annotations.flatMap((annotation) => {
    const text = own(ingress.metadata.annotations, annotation);
    return text === undefined ? [] : [{ annotation, weights: parseWeights(annotation, text) }];
  });
  if (tables.length === 0) {
    // Skipper splits a path equally when there are no weights at all.
    const isUnweighted = own(ingress.metadata.annotations, ROUTING_ANNOTATION) === undefined;
    return backend && isUnweighted && paths.flat().includes(backend) ? weightedShare({}, paths, backend) : 1;
  }
  if (!backend) throw needsBackend('Ingress');
  // A backend that traffic is about to be switched to need not be on any path yet.
  const shares = tables.map(({ annotation, weights }) =>
    weightedShare(weights, annotation === ROUTING_ANNOTATION ? paths : [], backend),
  );
  return Math.max(...shares);
}

export function routeGroupShare({ spec = {} }: RouteGroup, backend: string | undefined): number {
  const { backends = [], defaultBackends = [], routes = [] } = spec;
  // Redirects and rewrites are answered by skipper itself, and say nothing of how the rest is split.
  const internal = new Set(backends.filter(({ type }) => /^(shunt|loopback)$/.test(type)).map(({ name }) => name));
  const splits = (routes.length > 0 ? routes : [{}])
    .map((route) => (route.backends?.length ? route.backends : defaultBackends))
    .filter((references) => references.some(({ backendName }) => !internal.has(backendName)));
  if (new Set(splits.flat().map(({ backendName }) => backendName)).size <= 1) return 1;
  if (!backend) {
    if (splits.every((references) => references.length === 1)) return 1;
    throw needsBackend('RouteGroup');
  }
  return commonShare(splits, backend, "the RouteGroup's routes");
}
