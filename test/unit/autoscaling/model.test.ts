import fc from 'fast-check';
import t from 'tap';
import { decide, firstHistory, gather, type History, toV2 } from '../../../src/autoscaling/index.ts';
import { KubeError } from '../../../src/kube/client.ts';
import { hasFields } from '../../support/assertions.ts';
import { externalMetric, objectMetric, podsMetric } from '../../support/workloads.ts';

// The comparison with the real controller is test/e2e/controller-model.test.ts. These cover what takes it minutes.

const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
const queue = externalMetric('queue', { averageValue: 10 });
const hpaWith = (spec: object) =>
  toV2({ metadata: { namespace: 'shop', name: 'web' }, spec: { scaleTargetRef, maxReplicas: 100, ...spec } });

/** The sizes that follow from a queue of these lengths, one every 15 s. */
function trajectory(spec: object, start: number, lengths: number[]): number[] {
  const hpa = hpaWith({ metrics: [queue], ...spec });
  let [current, history]: [number, History] = [start, firstHistory(start, 0)];
  return lengths.map((length, pass) => {
    const metrics = [
      { spec: hpa.spec.metrics[0]!, observation: { kind: 'total', milli: BigInt(length * 1000) } as const },
    ];
    const situation = { replicas: { current, observed: current }, metrics };
    ({ desiredReplicas: current, history } = decide(hpa.spec, situation, { now: pass * 15_000, history }));
    return current;
  });
}
const times = (count: number, value: number): number[] => Array(count).fill(value);

t.test('the default windows and policies', async (t) => {
  t.strictSame(trajectory({}, 10, times(21, 20)), [...times(20, 10), 2], 'a scale-down waits five minutes');
  t.strictSame(trajectory({}, 1, times(4, 500)), [4, 8, 16, 32], 'without behavior: to 4, or double');
  t.strictSame(trajectory({ behavior: {} }, 1, times(4, 500)), [5, 10, 20, 40], 'with it: 4 more, or double');
  t.strictSame(trajectory({}, 1, [500, 10, 10]), [4, 8, 16], 'without behavior, a past spike goes on scaling up');
  t.strictSame(trajectory({ behavior: {} }, 1, [500, 10, 10]), [5, 5, 5], 'with it, it does not');
});

t.test('a policy counts from the start of its period', async (t) => {
  const scaleDown = { stabilizationWindowSeconds: 0, policies: [{ type: 'Percent', value: 10, periodSeconds: 60 }] };
  t.strictSame(trajectory({ behavior: { scaleDown } }, 80, times(9, 10)), [...times(4, 72), ...times(4, 64), 57]);
});

t.test('every size is within the bounds, and history stays small', async (t) => {
  const lengths = fc.array(fc.nat(1e6), { maxLength: 60 });
  fc.assert(
    fc.property(lengths, fc.integer({ min: 1, max: 200 }), fc.boolean(), (queued, start, withBehavior) =>
      trajectory({ minReplicas: 3, behavior: withBehavior ? {} : undefined }, start, queued).every(
        (size) => Number.isInteger(size) && size >= 3 && size <= 100,
      ),
    ),
    { seed: 6 },
  );
  const { spec } = hpaWith({ metrics: [queue], behavior: { scaleDown: { stabilizationWindowSeconds: 30 } } });
  let [current, history]: [number, History] = [1, firstHistory(1, 0)];
  for (let pass = 0; pass < 1000; pass++) {
    const metrics = [
      { spec: spec.metrics[0]!, observation: { kind: 'total', milli: BigInt(pass % 9) * 50_000n } as const },
    ];
    const situation = { replicas: { current, observed: current }, metrics };
    ({ desiredReplicas: current, history } = decide(spec, situation, { now: pass * 15_000, history }));
  }
  t.ok(history.recommendations.length + history.rescales.length <= 4);
});

const NOW = Date.parse('2026-03-01T12:00:00Z');
const ago = (seconds: number) => new Date(NOW - seconds * 1000).toISOString();

function clusterOf(answers: Record<string, object | Error>) {
  const pod = {
    metadata: { name: 'web-0' },
    spec: { containers: [{ name: 'app', resources: { requests: { cpu: '1' } } }] },
    status: {
      phase: 'Running',
      startTime: ago(100),
      conditions: [{ type: 'Ready', status: 'False', lastTransitionTime: ago(60) }],
    },
  };
  const all: Record<string, object | Error> = {
    '/scale': { spec: { replicas: 4 }, status: { replicas: 4, selector: 'app=web' } },
    '/v1/namespaces/shop/pods': { items: [pod] },
    ...answers,
  };
  const request = async ({ path }: { path: string }): Promise<any> => {
    const answer =
      Object.entries(all).find(([end]) => path.endsWith(end))?.[1] ?? new KubeError(404, 'NotFound', 'gone');
    if (answer instanceof Error) throw answer;
    return answer;
  };
  const forKind = async (_apiVersion: string, kind: string) =>
    kind === 'Deployment'
      ? { group: 'apps', version: 'v1', plural: 'deployments', singular: 'deployment', kind, namespaced: true }
      : undefined;
  return { kube: { request }, mapper: { forKind }, now: NOW };
}

t.test('one failing metric leaves the others, and each error is listed', async (t) => {
  const metrics = [
    externalMetric('broken', { averageValue: 1 }, { queue: 'a,b' }),
    queue,
    externalMetric('absent', { averageValue: 1 }),
    objectMetric('hits', { apiVersion: 'example.com/v1', kind: 'Door', name: 'front' }, { value: 1 }),
  ];
  const hpa = hpaWith({ metrics });
  const gathered = await gather(hpa, clusterOf({ '/queue': { items: [{ value: '20' }] } }));
  hasFields(t, gathered.errors, [
    { index: 0, error: { message: /invalid value "a,b"/ } },
    { index: 2, error: { code: 404 } },
    { index: 3, label: 'hits of Door/front', error: { message: /no kind Door/ } },
  ]);
  t.equal(gathered.partial, true);
  hasFields(t, decide(hpa.spec, gathered), { desiredReplicas: 4, winner: 1, limit: 'metric-failure' });
  t.equal((await gather(hpa, clusterOf({}))).partial, false, 'with every metric failing, it is not partial');
});

t.test('a gatherer can be replaced', async (t) => {
  const hpa = hpaWith({ metrics: [queue] });
  const External = async () => ({ kind: 'total', milli: 70_000n }) as const;
  t.equal(decide(hpa.spec, await gather(hpa, { ...clusterOf({}), gatherers: { External } })).desiredReplicas, 7);
});

t.test('both readiness periods are arguments', async (t) => {
  const containers = [{ name: 'app', usage: { cpu: '900m' } }];
  const usage = { items: [{ metadata: { name: 'web-0' }, timestamp: ago(0), window: '30s', containers }] };
  const counted = async (readiness: object) => {
    const { metrics } = await gather(hpaWith({}), {
      ...clusterOf({ 'v1beta1/namespaces/shop/pods': usage }),
      readiness,
    });
    return (metrics[0]!.observation as any).readyPods;
  };
  t.equal(await counted({}), 0);
  t.equal(await counted({ cpuInitializationMs: 60_000 }), 1);
  t.equal(await counted({ cpuInitializationMs: 60_000, initialReadinessDelayMs: 50_000 }), 0);
});

t.test('an adapter that serves only v1beta1 is read there', async (t) => {
  const cluster = clusterOf({
    '/apis/custom.metrics.k8s.io': { preferredVersion: { version: 'v1beta1' } },
    'v1beta1/namespaces/shop/pods/*/rps': { items: [{ describedObject: { name: 'web-0' }, value: '5' }] },
  });
  const { metrics } = await gather(hpaWith({ metrics: [podsMetric('rps', 1)] }), cluster);
  t.equal(metrics[0]?.observation?.milli, 5000n);
});

t.test('a scale without a selector stops every metric', async (t) => {
  const hpa = hpaWith({ metrics: [queue] });
  const gathered = await gather(
    hpa,
    clusterOf({ '/scale': { spec: { replicas: 2 } }, '/queue': { items: [{ value: 90 }] } }),
  );
  hasFields(t, decide(hpa.spec, gathered), { desiredReplicas: 2, limit: 'pod-selector' });
});

t.test('old versions convert to v2', async (t) => {
  const cpu = (averageUtilization: number) => ({
    type: 'Resource',
    resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization } },
  });
  const service = { apiVersion: 'v1', kind: 'Service', name: 'web' };
  const selector = { matchLabels: { a: 'b' } };
  const old = [
    { type: 'External', external: { metricName: 'queue', metricSelector: selector, targetAverageValue: '10' } },
    { type: 'Object', object: { target: service, metricName: 'hits', selector, targetValue: '0', averageValue: '5' } },
    { type: 'Object', object: { target: service, metricName: 'hits', selector, targetValue: '7' } },
    { type: 'Pods', pods: { metricName: 'rps', selector, targetAverageValue: '2' } },
    { type: 'Resource', resource: { name: 'cpu', targetAverageUtilization: 60 } },
  ];
  const expected = [
    externalMetric('queue', { averageValue: 10 }, selector),
    objectMetric('hits', service, { averageValue: 5 }, selector),
    objectMetric('hits', service, { value: 7 }, selector),
    podsMetric('rps', 2, selector),
    cpu(60),
  ];
  t.strictSame(toV2({ apiVersion: 'autoscaling/v2beta1', spec: { metrics: old } }).spec.metrics, expected);
  const annotations = {
    'autoscaling.alpha.kubernetes.io/metrics': JSON.stringify(old.slice(0, -1)),
    'autoscaling.alpha.kubernetes.io/behavior':
      '{"ScaleDown":{"StabilizationWindowSeconds":null,"SelectPolicy":"Min"}}',
  };
  const v1 = toV2({
    apiVersion: 'autoscaling/v1',
    metadata: { annotations },
    spec: { targetCPUUtilizationPercentage: 60 },
  });
  t.strictSame(v1.spec, { minReplicas: 1, metrics: expected, behavior: { scaleDown: { selectPolicy: 'Min' } } });
  t.strictSame(toV2({ apiVersion: 'autoscaling/v1', spec: {} }).spec.metrics, [cpu(80)], 'the default CPU target');
  const versions = fc.constantFrom('autoscaling/v1', 'autoscaling/v2beta1', 'autoscaling/v2');
  fc.assert(
    fc.property(versions, fc.jsonValue(), (apiVersion, junk) => {
      toV2({ apiVersion, metadata: junk, spec: { metrics: [junk, { type: 'Pods', pods: junk }] }, status: junk });
    }),
    { seed: 6 },
  );
});
