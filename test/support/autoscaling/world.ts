import { POD_STATES, type Scenario, type ScenarioMetric } from './scenarios.ts';

export const NAMESPACE = 'default';

/** A scale target that no controller acts on, so its pods and its status stay as the scenario made them. */
export const WORKLOAD_CRD = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'workloads.example.com' },
  spec: {
    group: 'example.com',
    scope: 'Namespaced',
    names: { kind: 'Workload', plural: 'workloads' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
        subresources: {
          scale: {
            specReplicasPath: '.spec.replicas',
            statusReplicasPath: '.status.replicas',
            labelSelectorPath: '.status.selector',
          },
        },
      },
    ],
  },
};

const EPOCH = Date.now();
const ago = (seconds: number) => new Date(EPOCH - seconds * 1000).toISOString();
const REQUEST_MILLI = { cpu: 250, memory: 512 * 2 ** 20 * 1000 };
const SELECTORS = {
  none: undefined,
  labels: { matchLabels: { Tier: 'Gold' } },
  expression: { matchExpressions: [{ key: 'zone', operator: 'In', values: ['b', 'a'] }] },
  invalid: { matchLabels: { queue: 'a,b' } },
};
const API_VERSIONS = { Service: 'v1', Ingress: 'networking.k8s.io/v1', Namespace: 'v1', Node: 'v1' };

export const isUsage = ({ shape }: ScenarioMetric) => shape.type.endsWith('Resource');
export const firstReplicas = ({ pods, specDrift }: Scenario) => Math.max(pods.length + specDrift, 0);

export function workloadOf(scenario: Scenario) {
  const { name, pods, statusDrift } = scenario;
  return {
    apiVersion: 'example.com/v1',
    kind: 'Workload',
    metadata: { namespace: NAMESPACE, name },
    spec: { replicas: firstReplicas(scenario) },
    status: { replicas: Math.max(pods.length + statusDrift, 0), selector: `scenario=${name}` },
  };
}

export function podsOf({ name, pods, layout }: Scenario) {
  return pods.map(({ state, requestFactor }, index) => {
    const requests = (times: number) => ({
      requests: { cpu: `${REQUEST_MILLI.cpu * times}m`, memory: `${512 * times}Mi` },
    });
    const app = { name: 'app', image: 'app', resources: requests(requestFactor) };
    const proxy = { name: 'proxy', image: 'proxy', resources: layout === 'request-missing' ? {} : requests(1) };
    const setup = { name: 'setup', image: 'setup', resources: requests(1) };
    const spec =
      layout === 'sidecar'
        ? { containers: [app], initContainers: [setup, { ...proxy, restartPolicy: 'Always' }] }
        : { containers: [app, proxy], ...(layout === 'pod-level' && { resources: requests(requestFactor + 2) }) };
    const facts = POD_STATES[state];
    const status = facts && {
      phase: facts.phase,
      startTime: ago(facts.startedAgo),
      conditions: [{ type: 'Ready', status: facts.ready, lastTransitionTime: ago(facts.changedAgo) }],
    };
    const metadata = { name: `${name}-${index}`, labels: { scenario: name }, finalizers: ['example.com/linger'] };
    return { pod: { metadata, spec }, status, terminating: state === 'terminating' };
  });
}

function metricSpecOf(metric: ScenarioMetric, name: string) {
  const { shape, resource, container, objectKind: kind, utilization, targetMilli } = metric;
  const milli = isUsage(metric) ? (REQUEST_MILLI[resource] * utilization) / 100 : targetMilli;
  const field = shape.target === 'Value' ? 'value' : 'averageValue';
  const amount = shape.target === 'Utilization' ? { averageUtilization: utilization } : { [field]: `${milli}m` };
  const target = { type: shape.target, ...amount };
  const source = { metric: { name, selector: SELECTORS[metric.selector] }, target };
  const blocks = {
    Resource: { resource: { name: resource, target } },
    ContainerResource: { containerResource: { name: resource, container, target } },
    Pods: { pods: source },
    Object: { object: { ...source, describedObject: { apiVersion: API_VERSIONS[kind], kind, name: 'front.door' } } },
    External: { external: source },
  };
  return { type: shape.type, ...blocks[shape.type] };
}

export function autoscalerOf({ name, metrics, defaultMetric, minReplicas, maxReplicas, behavior }: Scenario) {
  return {
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    metadata: { namespace: NAMESPACE, name },
    spec: {
      scaleTargetRef: { apiVersion: 'example.com/v1', kind: 'Workload', name },
      minReplicas,
      maxReplicas,
      behavior,
      metrics: defaultMetric ? undefined : metrics.map((metric, index) => metricSpecOf(metric, `${name}-Load${index}`)),
    },
  };
}

function reportingPods({ name, pods, ghost }: Scenario) {
  const named = pods.map((pod, index) => ({ ...pod, name: `${name}-${index}` })).filter((pod) => pod.hasSample);
  return ghost ? [...named, { name: `${name}-ghost`, share: 250, requestFactor: 1 }] : named;
}

function usageItems(scenario: Scenario, percent: number) {
  return reportingPods(scenario).map(({ name, share, requestFactor }) => {
    const usage = (times: number) => {
      const part = (times * percent * share) / 10_000;
      return { cpu: `${Math.round(REQUEST_MILLI.cpu * 1e6 * part)}n`, memory: `${Math.round(512 * 1024 * part)}Ki` };
    };
    const containers = [
      { name: 'app', usage: usage(requestFactor) },
      { name: 'proxy', usage: usage(1) },
    ];
    return { metadata: { name, namespace: NAMESPACE }, timestamp: ago(0), window: '30s', containers };
  });
}

/** What the metrics APIs answer in one round: a list, or undefined for a failure. */
export function answerFor(scenario: Scenario, metric: ScenarioMetric, round: number): object | undefined {
  const load = metric.loads[round];
  if (load === 'error' || load === undefined) return undefined;
  const list = (apiVersion: string, kind: string, items: (percent: number) => object[]) => ({
    apiVersion,
    kind,
    metadata: {},
    items: load === 'empty' ? [] : items(load),
  });
  if (isUsage(metric)) {
    return list('metrics.k8s.io/v1beta1', 'PodMetricsList', (percent) =>
      usageItems(scenario, (percent * metric.utilization) / 100),
    );
  }
  const item = (percent: number, name = '') => ({
    describedObject: { name },
    timestamp: ago(0),
    value: `${Math.round((metric.targetMilli * percent) / 100)}m`,
  });
  const times = metric.shape.target === 'Value' ? 1 : Math.max(scenario.pods.length, 1);
  if (metric.shape.type === 'External') {
    return list('external.metrics.k8s.io/v1beta1', 'ExternalMetricValueList', (percent) => [
      item(percent * times * 0.75),
      item(percent * times * 0.25),
    ]);
  }
  return list('custom.metrics.k8s.io/v1beta2', 'MetricValueList', (percent) =>
    metric.shape.type === 'Object'
      ? [item(percent * times)]
      : reportingPods(scenario).map(({ name, share }) => item((percent * share) / 100, name)),
  );
}
