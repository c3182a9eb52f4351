import fc from 'fast-check';

export const ROUNDS = 3;

/** `startedAgo` and `changedAgo` are in seconds, and far from the controller's 300 s and 30 s. */
export const POD_STATES = {
  ready: { phase: 'Running', ready: 'True', startedAgo: 7200, changedAgo: 7100 },
  justReady: { phase: 'Running', ready: 'True', startedAgo: 40, changedAgo: 5 },
  warmedUp: { phase: 'Running', ready: 'True', startedAgo: 80, changedAgo: 70 },
  starting: { phase: 'Running', ready: 'False', startedAgo: 60, changedAgo: 10 },
  neverReady: { phase: 'Running', ready: 'False', startedAgo: 7200, changedAgo: 7195 },
  lapsed: { phase: 'Running', ready: 'False', startedAgo: 7200, changedAgo: 100 },
  unknown: { phase: 'Running', ready: 'Unknown', startedAgo: 7200, changedAgo: 7195 },
  failed: { phase: 'Failed', ready: 'False', startedAgo: 7200, changedAgo: 100 },
  succeeded: { phase: 'Succeeded', ready: 'False', startedAgo: 7200, changedAgo: 100 },
  terminating: { phase: 'Running', ready: 'True', startedAgo: 7200, changedAgo: 7100 },
  pending: undefined,
};

const mostly = <T, U>(usual: fc.Arbitrary<T>, rare: fc.Arbitrary<U>, odds = 4) =>
  fc.oneof({ arbitrary: usual, weight: odds }, { arbitrary: rare, weight: 1 });
const seldom = (odds: number) => mostly(fc.constant(false), fc.constant(true), odds);
const sometimes = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined, freq: 2 });
const between = (min: number, max: number) => fc.integer({ min, max });

const pod = fc.record({
  state: mostly(
    fc.constant('ready' as const),
    fc.constantFrom(...(Object.keys(POD_STATES) as (keyof typeof POD_STATES)[])),
    1,
  ),
  hasSample: seldom(5).map((missing) => !missing),
  /** Its share of the load, in percent of an even one. */
  share: mostly(fc.constant(100), between(40, 160), 1),
  requestFactor: mostly(fc.constant(1), between(2, 3)),
});

/** The load in each round, in percent of the target. The edges of each tolerance come up often. */
const load = mostly(
  fc.oneof(between(0, 130), between(70, 400), fc.constantFrom(0, 50, 80, 89, 90, 95, 100, 105, 110, 111, 120, 150)),
  fc.constantFrom('error' as const, 'empty' as const, -50),
  12,
);

const metric = fc.record({
  shape: fc.constantFrom(
    ...(['Resource', 'ContainerResource'] as const).flatMap((type) =>
      (['Utilization', 'Utilization', 'AverageValue'] as const).map((target) => ({ type, target })),
    ),
    ...(['Pods', 'Pods', 'Object', 'External', 'External'] as const).map((type) => ({ type, target: 'AverageValue' })),
    ...(['Object', 'External'] as const).map((type) => ({ type, target: 'Value' })),
  ),
  resource: fc.constantFrom('cpu', 'cpu', 'memory'),
  container: mostly(fc.constantFrom('app', 'proxy'), fc.constant('absent'), 12),
  objectKind: fc.constantFrom('Service', 'Ingress', 'Namespace', 'Node'),
  selector: mostly(fc.constantFrom('none', 'labels', 'expression'), fc.constant('invalid'), 20),
  utilization: fc.constantFrom(50, 80, 100, 150),
  targetMilli: fc.constantFrom(100, 333, 1000, 10_000),
  loads: fc.array(load, { minLength: ROUNDS, maxLength: ROUNDS }),
});

// The test lets a second pass between rounds, and far less than ten minutes in all.
const rules = fc.record({
  stabilizationWindowSeconds: fc.constantFrom(undefined, 0, 1, 600),
  selectPolicy: mostly(fc.constantFrom(undefined, 'Max', 'Min'), fc.constant('Disabled'), 10),
  tolerance: sometimes(fc.constantFrom('0', '10m', '0.05', '0.2', '500m')),
  policies: fc.array(
    fc.oneof(
      fc.record({ type: fc.constant('Pods'), value: between(1, 5), periodSeconds: fc.constantFrom(1, 600) }),
      fc.record({ type: fc.constant('Percent'), value: between(5, 120), periodSeconds: fc.constantFrom(1, 600) }),
    ),
    { minLength: 1, maxLength: 2 },
  ),
});

const scenario = fc.record({
  pods: mostly(fc.array(pod, { minLength: 1, maxLength: 6, size: 'max' }), fc.constant([]), 30),
  layout: mostly(fc.constantFrom('containers', 'sidecar', 'pod-level'), fc.constant('request-missing'), 15),
  /** The metrics APIs also report a pod that does not exist. */
  ghost: seldom(10),
  /** How far the scale's spec and status are from the number of pods. */
  specDrift: mostly(fc.constant(0), between(-3, 6), 2),
  statusDrift: mostly(fc.constant(0), between(-2, 2)),
  minReplicas: mostly(fc.constant(1), between(0, 4), 1),
  maxReplicas: mostly(fc.constant(40), between(4, 8), 2),
  metrics: mostly(
    fc.array(metric, { minLength: 1, maxLength: 1 }),
    fc.array(metric, { minLength: 2, maxLength: 3 }),
    2,
  ),
  /** The autoscaler lists no metrics, and the first one only gives the load. */
  defaultMetric: seldom(20),
  /** A queue worker that may scale to zero, whose queue is empty in one round. */
  emptyQueueRound: mostly(fc.constant(undefined), between(0, 1), 12),
  behavior: sometimes(fc.record({ scaleUp: rules, scaleDown: rules })),
});

type Generated = typeof scenario extends fc.Arbitrary<infer T> ? T : never;
export type Scenario = Generated & { name: string };
export type ScenarioMetric = Scenario['metrics'][number];

function asQueueWorker(generated: Generated, emptyRound: number): Generated {
  const first = generated.metrics[0]!;
  const shape = { type: 'External', target: first.shape.target === 'Utilization' ? 'Value' : 'AverageValue' } as const;
  const metrics = [{ ...first, shape, loads: first.loads.with(emptyRound, 0) }];
  return { ...generated, metrics, minReplicas: 0, defaultMetric: false };
}

function settle(drawn: Generated, index: number): Scenario {
  const generated = drawn.emptyQueueRound === undefined ? drawn : asQueueWorker(drawn, drawn.emptyQueueRound);
  const cpu = { shape: { type: 'Resource', target: 'Utilization' }, resource: 'cpu', utilization: 80 } as const;
  const metrics = generated.defaultMetric ? [{ ...generated.metrics[0]!, ...cpu }] : generated.metrics;
  // The API server allows zero only with an Object or External metric.
  const canWake = metrics.some(({ shape }) => shape.type === 'Object' || shape.type === 'External');
  return { ...generated, name: `s${index}`, metrics, minReplicas: Math.max(generated.minReplicas, canWake ? 0 : 1) };
}

export function generateScenarios(seed: number, count: number): Scenario[] {
  return fc.sample(scenario, { seed, numRuns: count, unbiased: true }).map(settle);
}
