import { isDeepStrictEqual } from 'node:util';
import type { Adapter } from '../../support/adapter.ts';
import { conditionOf } from '../../support/admin.ts';
import type { ControlPlane } from '../../support/control-plane.ts';
import { eventually } from '../../support/eventually.ts';
import type { startJsonSource } from '../../support/json-source.ts';
import type { Kubelet } from '../../support/kubelet.ts';
import type { Prometheus } from '../../support/prometheus.ts';
import { scalingCase } from '../../support/scaling.ts';
import { externalMetric, type HpaOptions, hpa, metricDefinition } from '../../support/workloads.ts';

export const EXPIRY_MS = 6000;

export interface Stage {
  plane: ControlPlane;
  kubelet: Kubelet;
  prometheus: Prometheus;
  source: Awaited<ReturnType<typeof startJsonSource>>;
  adapter: Adapter;
  /** The flags that `adapter` was started with. */
  args: string[];
}

/** "True/Referenced" */
function verdictOf(object: any, type: string): string {
  const condition = conditionOf(object, type);
  return `${condition?.status}/${condition?.reason}`;
}

/** One case's namespace, and ways to watch its MetricDefinitions. */
export async function definitionCase(plane: ControlPlane, namespace: string) {
  const base = await scalingCase(plane, namespace);
  const list = `/apis/tidegauge.dev/v1alpha1/namespaces/${namespace}/metricdefinitions`;
  const path = (name: string) => `${list}/${name}`;

  /** Waits for conditions, given as by `verdictOf`, and for fields of the status. */
  const shows = (name: string, wanted: Record<string, unknown>) =>
    eventually(`${namespace}/${name} to show ${JSON.stringify(wanted)}`, async () => {
      const object = await plane.get(path(name));
      const field = (key: string) => (/^[A-Z]/.test(key) ? verdictOf(object, key) : object.status?.[key]);
      const matches = Object.entries(wanted).every(([key, value]) => isDeepStrictEqual(field(key), value));
      if (!matches) throw new Error(JSON.stringify(object.status));
      return object;
    });

  const ourEvents = async (name?: string) =>
    (await plane.events(namespace, name)).filter((event) => event.reportingController === 'tidegauge');

  const generated = async (): Promise<any[]> =>
    (await plane.get(`${list}?labelSelector=tidegauge.dev/generated%3Dtrue`)).items;

  return {
    ...base,
    path,
    shows,
    ourEvents,
    generated,
    generatedFor: (metric: string) =>
      eventually(`a definition of ${metric}`, async () =>
        (await generated()).find(({ spec }) => spec.metricName === metric),
      ),
    define: (name: string, spec: object) => plane.apply(metricDefinition(namespace, name, spec)),
    /** An HPA with one External metric, and no Deployment. */
    refer: (name: string, metric: string, options: Partial<HpaOptions> = {}) =>
      plane.apply(hpa(namespace, name, { metrics: [externalMetric(metric, { averageValue: 10 })], ...options })),
    unrefer: (name: string) => plane.remove(base.hpaPath(name)),
    event: (name: string, reason: string) =>
      eventually(`${reason} on ${namespace}/${name}`, async () =>
        (await ourEvents(name)).find((event) => event.reason === reason),
      ),
  };
}

export const WPA_CRD = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'watermarkpodautoscalers.datadoghq.com' },
  spec: {
    group: 'datadoghq.com',
    scope: 'Namespaced',
    names: { kind: 'WatermarkPodAutoscaler', plural: 'watermarkpodautoscalers' },
    versions: [
      {
        name: 'v1alpha1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
};

export function wpa(namespace: string, name: string, metricName: string) {
  const external = { metricName, metricSelector: { matchLabels: { tier: 'gold' } }, highWatermark: '10' };
  return {
    apiVersion: 'datadoghq.com/v1alpha1',
    kind: 'WatermarkPodAutoscaler',
    metadata: { namespace, name },
    spec: {
      scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name },
      maxReplicas: 5,
      metrics: [{ type: 'External', external }],
    },
  };
}
