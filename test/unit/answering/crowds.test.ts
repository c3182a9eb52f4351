// One read or one change must not cost work for every autoscaler. Work is counted, not timed.
import t from 'tap';
import { dial, scriptedEngine } from '../../support/engine.ts';
import { externalMetric, hpa, metricDefinition, objectMetric, podsMetric } from '../../support/workloads.ts';

const names = Array.from({ length: 200 }, (_, index) => `web-${index}`);
const load = [externalMetric('load', { averageValue: 10 })];

async function crowd(definition: object, metricsOf: (name: string) => object[]) {
  const e = await scriptedEngine();
  for (const name of names) e.replicas.set(name, 1);
  e.apply(
    definition,
    ...names.map((name) => ({ ...hpa('shop', name, { metrics: metricsOf(name) }), status: { currentReplicas: 1 } })),
  );
  await e.clock.advance(600);
  return e;
}

/** How many bindings the second run of an action looks at. */
async function visits(e: Awaited<ReturnType<typeof crowd>>, action: () => unknown): Promise<number> {
  await action();
  const seen = new Set<object>();
  const bindings = [...e.catalog.bindings()];
  for (const binding of bindings) {
    for (const [key, value] of Object.entries(binding)) {
      Object.defineProperty(binding, key, { get: () => seen.add(binding) && value });
    }
  }
  await action();
  return seen.size;
}

t.test('a read looks at a few of the autoscalers that use its name', async (t) => {
  const shared = await crowd(dial('load'), () => load);
  t.ok((await visits(shared, () => shared.external('load'))) < 5, 'External');
  const [first] = shared.catalog.bindings();
  t.ok((await visits(shared, () => shared.catalog.getProblem(first!))) < 5, 'the search for a conflict');
  const objects = await crowd(dial('hits'), (name) => [
    objectMetric('hits', { apiVersion: 'v1', kind: 'Service', name }, { value: 1 }),
  ]);
  t.ok((await visits(objects, () => objects.object('hits', 'services', 'web-7'))) < 5, 'Object');
  t.equal(await objects.object('hits', 'services', 'web-7'), '1');
});

t.test('a Pods read finds its workload directly, and one that finds none asks about a few', async (t) => {
  const e = await crowd(dial('rps'), () => [podsMetric('rps', 1)]);
  const before = e.counts.scales;
  t.match(await e.pods('rps', 'stranger'), /^NotFound/);
  t.ok(e.counts.scales - before <= 16, `${e.counts.scales - before} scales read`);
  t.ok((await visits(e, () => e.pods('rps', 'web-7'))) < 5);
});

t.test("a new window is judged without reading every reader's scale", async (t) => {
  const e = await crowd(dial('load', 'load', { smoothing: 'max 1h' }), () => load);
  t.equal(await e.external('load'), '1');
  t.equal(e.counts.scales, 0);
  e.apply({ ...hpa('shop', 'web-7', { metrics: load }), status: { currentReplicas: 4 } });
  t.match(await e.external('load'), /would scale down/);
});

t.test('a change resolves only the formulas that it concerns', async (t) => {
  const formula = metricDefinition('shop', 'load', { formula: { expression: 'x', inputs: { x: 'x' } } });
  const e = await crowd(formula, () => load);
  e.apply(dial('x'));
  await e.clock.advance(1000);
  const before = e.counts.plans;
  e.apply(dial('unrelated'));
  e.remove('HorizontalPodAutoscaler', 'web-0');
  await e.clock.advance(1000);
  t.equal(e.counts.plans, before);
});
