import schema from '../../../schemas/collectors/skipper.json' with { type: 'json' };
import type { Collector, CollectorServices, Subject } from '../../collectors/collector.ts';
import { plannedBackend } from '../../collectors/source-backend.ts';
import type { SkipperConfig } from '../../generated/skipper.ts';
import { hasCode, type KubeClient, type ResourceAddress, resourcePath } from '../../kube/client.ts';
import { invalidConfiguration, MetricError } from '../../support/errors.ts';
import { planQuery, prometheusBackend } from '../prometheus/plan.ts';
import { createQueryRunner } from '../prometheus/runner.ts';
import { rateQuery, SKIPPER_COUNTER } from './rate-query.ts';
import { type Ingress, ingressShare, type RouteGroup, routeGroupShare } from './traffic.ts';

export type RoutingKind = 'Ingress' | 'RouteGroup';

const METRIC = 'requests-per-second';
const RESOURCES: Record<RoutingKind, ResourceAddress> = {
  Ingress: { group: 'networking.k8s.io', version: 'v1', plural: 'ingresses' },
  RouteGroup: { group: 'zalando.org', version: 'v1', plural: 'routegroups' },
};

export interface SkipperSettings {
  kinds: readonly RoutingKind[];
  /** Ingress annotations that map backends to weights. */
  weightAnnotations: readonly string[];
}

export interface SkipperRequest extends SkipperConfig {
  kind: RoutingKind;
  namespace: string;
  name: string;
}

async function fetchObject(
  kube: KubeClient | undefined,
  { kind, namespace, name }: SkipperRequest,
  signal: AbortSignal,
): Promise<Ingress & RouteGroup> {
  const label = `${kind} ${namespace}/${name}`;
  if (!kube) throw new MetricError('NotReady', `${label} cannot be read without a cluster`, 'connect to one');
  try {
    return await kube.request({ path: resourcePath(RESOURCES[kind], namespace, name), signal });
  } catch (error) {
    if (hasCode(error, 404)) throw invalidConfiguration(`${label} does not exist`, 'check describedObject');
    const fix = hasCode(error, 403) ? `let the adapter get ${RESOURCES[kind].plural}` : 'check the API server';
    // SourceUnreachable would count this failure against Prometheus.
    throw new MetricError('NotReady', `${label} could not be read`, fix);
  }
}

export function createSkipperCollector(
  services: CollectorServices,
  { kinds, weightAnnotations }: SkipperSettings,
): Collector<SkipperConfig, SkipperRequest> {
  const runner = createQueryRunner(services);

  function readShare(object: Ingress & RouteGroup, { kind, backend, weight }: SkipperRequest): number {
    if (weight !== undefined) return weight / 100;
    return kind === 'Ingress' ? ingressShare(object, backend, weightAnnotations) : routeGroupShare(object, backend);
  }

  return {
    name: 'skipper',
    schema,
    registrations: kinds.map((kind) => ({ type: 'Object', kind })),
    plan({ backend, weight }, context) {
      const { namespace, name: metric, object, targetType } = context.subject;
      const kind = kinds.find((known) => known === object?.kind);
      if (!kind || !object || !metric.startsWith(METRIC)) {
        throw invalidConfiguration(
          `skipper serves the metrics of ${kinds.join(' and ')} objects here, and has no "${metric}"`,
          `use a name that begins with ${METRIC}, or an External metric`,
        );
      }
      const [, legacyBackend, ...more] = metric.split(',');
      const chosen = backend || (more.length === 0 ? legacyBackend : undefined);
      return {
        request: { kind, namespace, name: object.name, backend: chosen, weight },
        description: `rate of ${SKIPPER_COUNTER} for the hosts of ${kind} ${object.name}${chosen ? `, times the share of ${chosen}` : ''}`,
        backend: prometheusBackend(context),
        readsCluster: true,
        defaults: { perReplica: targetType === 'Value' },
      };
    },
    async collect(request, context) {
      const { kind, namespace, name } = request;
      const object = await fetchObject(services.kube, request, context.signal);
      const hosts =
        (kind === 'Ingress' ? object.spec?.rules?.flatMap(({ host }) => host || []) : object.spec?.hosts) ?? [];
      if (hosts.length === 0) throw invalidConfiguration(`${kind} ${namespace}/${name} has no hosts`, 'give it one');
      const share = readShare(object, request);
      if (share === 0) return { kind: 'value', value: 0 };
      const subject: Subject = { namespace, type: 'Object', name: METRIC, selector: [] };
      const plan = planQuery(rateQuery(SKIPPER_COUNTER, hosts, share), { backend: plannedBackend(context), subject });
      const reading = await runner.collect(plan.request, context);
      if (reading.kind !== 'empty') return reading;
      const what = `Prometheus has no ${SKIPPER_COUNTER} for the hosts of ${kind} ${name}`;
      return { ...reading, what, fix: 'check that skipper runs with -serve-host-metrics, and is scraped' };
    },
  };
}
