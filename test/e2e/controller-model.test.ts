import { setTimeout as delay } from 'node:timers/promises';
import pLimit from 'p-limit';
import t from 'tap';
import { type Decision, decide, firstHistory, gather, type History, toV2 } from '../../src/autoscaling/index.ts';
import { connect } from '../../src/kube/connect.ts';
import { createRestMapper } from '../../src/kube/rest-mapper.ts';
import { systemClock } from '../../src/support/clock.ts';
import { conditionOf } from '../support/admin.ts';
import { METRICS_APIS, startMetricsStandIn } from '../support/autoscaling/metrics-stand-in.ts';
import { generateScenarios, ROUNDS, type Scenario } from '../support/autoscaling/scenarios.ts';
import * as world from '../support/autoscaling/world.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { eventually } from '../support/eventually.ts';

// The stand-in holds the controller's first metric read of each pass. Meanwhile the model reads the same scale, pods
// and metrics through the API server, and predicts the size that the controller's next pass will find.

const SEED = Number(process.env.MODEL_SEED ?? 1);
const SCENARIOS = Number(process.env.MODEL_SCENARIOS ?? 200);
const AT_ONCE = 50;
const PAUSE_MS = 1100;
const settings = { tolerance: 0.1, downscaleStabilizationMs: 0 };

t.setTimeout(400_000);
const plane = await startControlPlane({
  controllerManager: false,
  featureGates: { HPAConfigurableTolerance: true },
  controllerManagerFlags: [
    '--feature-gates=HPAConfigurableTolerance=true',
    `--concurrent-horizontal-pod-autoscaler-syncs=${AT_ONCE + 5}`,
  ],
});
t.teardown(plane.stop);
const kube = await connect({ kubeconfig: plane.kubeconfig, env: {}, clock: systemClock });
t.teardown(() => kube.close());
const mapper = createRestMapper({ client: kube, clock: systemClock });

class Run {
  readonly scenario: Scenario;
  readonly decisions: Decision[] = [];
  readonly predicted: number[] = [];
  readonly found: number[] = [];
  readonly requests = { controller: new Set<string>(), model: new Set<string>() };
  readonly #finished = Promise.withResolvers<void>();
  readonly #readsPerPass: number;
  #reads = 0;
  #round = -1;
  #now = 0;
  #replicas: number;
  #history: History;

  constructor(scenario: Scenario) {
    this.scenario = scenario;
    this.#readsPerPass = scenario.metrics.filter((m) => world.isUsage(m) || m.selector !== 'invalid').length;
    this.#replicas = world.firstReplicas(scenario);
    this.#history = firstHistory(this.#replicas, 0);
  }

  async #observe() {
    const hpa = toV2(world.autoscalerOf(this.scenario));
    const situation = await gather(hpa, { kube, mapper, now: Date.now() });
    const pass = (): void => {
      const replicas = { ...situation.replicas, current: this.#replicas };
      const decision = decide(
        hpa.spec,
        { ...situation, replicas },
        { now: this.#now, history: this.#history, settings },
      );
      this.decisions.push(decision);
      [this.#replicas, this.#history] = [decision.desiredReplicas, decision.history];
    };
    // A size outside the bounds is corrected by a pass that reads no metric.
    if (this.#replicas < hpa.spec.minReplicas || this.#replicas > hpa.spec.maxReplicas) pass();
    this.predicted.push(this.#replicas);
    this.found.push(situation.replicas.current);
    return pass;
  }

  async #beginPass(): Promise<void> {
    this.#round += 1;
    const pause = this.scenario.behavior && delay(PAUSE_MS);
    const pass = await this.#observe();
    if (this.#round === ROUNDS) return this.#finished.resolve();
    await pause;
    this.#now += PAUSE_MS;
    pass();
  }

  async answer(url: URL, fromController: boolean): Promise<object | undefined> {
    const request = `${decodeURIComponent(url.pathname)} ${JSON.stringify([...url.searchParams].sort())}`;
    this.requests[fromController ? 'controller' : 'model'].add(request);
    if (fromController && this.#reads++ % this.#readsPerPass === 0 && this.#round < ROUNDS) {
      await this.#beginPass().catch(this.#finished.reject);
    }
    const { metrics } = this.scenario;
    const index = /load(\d)$/i.exec(url.pathname)?.[1];
    return world.answerFor(this.scenario, index ? metrics[Number(index)]! : metrics.find(world.isUsage)!, this.#round);
  }

  async play(): Promise<void> {
    const autoscaler = world.autoscalerOf(this.scenario);
    const path = await plane.pathOf(autoscaler);
    await plane.request('POST', path.replace(/\/[^/]+$/, ''), autoscaler);
    if (this.#readsPerPass === 0 || (this.#replicas === 0 && this.scenario.minReplicas > 0)) {
      const isInactive = async () => conditionOf(await plane.get(path), 'ScalingActive')?.status === 'False';
      await eventually(`${path} to be inactive`, isInactive, { intervalMs: 1000 });
      (await this.#observe())();
    } else await this.#finished.promise;
    await plane.remove(path);
  }
}

async function build(scenario: Scenario): Promise<void> {
  await plane.request(
    'POST',
    `/apis/example.com/v1/namespaces/${world.NAMESPACE}/workloads`,
    world.workloadOf(scenario),
  );
  const pods = `/api/v1/namespaces/${world.NAMESPACE}/pods`;
  for (const { pod, status, terminating } of world.podsOf(scenario)) {
    await plane.request('POST', pods, pod);
    if (status) await plane.patch(`${pods}/${pod.metadata.name}`, { status }, 'status');
    if (terminating) await plane.remove(`${pods}/${pod.metadata.name}`);
  }
}

const runs = generateScenarios(SEED, SCENARIOS).map((scenario) => new Run(scenario));
await plane.apply(world.WORKLOAD_CRD);
await startMetricsStandIn(plane, Object.values(METRICS_APIS), (url, fromController) => {
  const [, byMetric, byPods] = /\/s(\d+)-load|scenario%3Ds(\d+)/i.exec(url.href) ?? [];
  return runs[Number(byMetric ?? byPods)]?.answer(url, fromController);
});
await pLimit(8).map(runs, ({ scenario }) => build(scenario));
// Started only now, so that its cache of pods is complete before its first pass.
plane.startControllerManager();
await pLimit(AT_ONCE).map(runs, (run) => run.play());

t.test('the model predicts every size that the controller chooses', async (t) => {
  for (const { scenario, predicted, found, decisions } of runs) {
    const proposals = decisions.map((decision) => decision.proposals.map((p) => (p instanceof Error ? p.message : p)));
    t.strictSame(predicted, found, scenario.name, {
      scenario: JSON.stringify(scenario),
      model: JSON.stringify(proposals),
    });
  }
});

t.test("the model makes the controller's requests", async (t) => {
  const active = runs.filter(({ requests }) => requests.controller.size > 0);
  const made = (by: 'model' | 'controller') => active.flatMap(({ requests }) => [...requests[by]].sort());
  t.strictSame(made('model'), made('controller'));
});

t.test('the scenarios reach every rule', async (t) => {
  const decisions = runs.flatMap((run) => run.decisions);
  const proposals = decisions.flatMap((decision) => decision.proposals);
  const rules = [
    ...decisions.map(({ limit }) => limit),
    ...proposals.map((proposal) => (proposal instanceof Error ? undefined : proposal.keptBy)),
    ...decisions.map(({ desiredReplicas, limit }) => (desiredReplicas === 0 && !limit ? 'zero' : undefined)),
  ];
  const counts = Object.groupBy(rules, String);
  const expected = [
    'scaling-disabled',
    'metric-failure',
    'min-replicas',
    'max-replicas',
    'tolerance',
    'uncertain-pods',
  ];
  for (const rule of [
    ...expected,
    'zero',
    'scale-up-window',
    'scale-down-window',
    'scale-up-rate',
    'scale-down-rate',
  ]) {
    t.ok(counts[rule]?.length, `${rule}: ${counts[rule]?.length} times`);
  }
  const rescaled = runs.filter(({ found }) => new Set(found).size > 1).length;
  t.ok(rescaled > SCENARIOS / 2, `${rescaled} of ${SCENARIOS} scenarios rescale, in ${decisions.length} passes`);
});
