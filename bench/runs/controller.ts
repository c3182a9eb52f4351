import type { IncomingMessage } from 'node:http';
import { get } from 'node:https';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';
import { eventually } from '../../test/support/eventually.ts';
import { deployment, externalMetric, hpa } from '../../test/support/workloads.ts';
import { percentile, report, reportAges } from '../measure.ts';
import { ageOf, inParallel, namespaceOf, PERIOD_MS, type Stage, setStage } from '../stage.ts';

const [COUNT, STEPS] = [300, 20];

/** The ages of the values that the controller writes into HPAs' status, as of each write's arrival here. */
async function watchAges({ plane }: Stage, forMs: number): Promise<number[]> {
  const { metadata } = await plane.get('/apis/autoscaling/v2/horizontalpodautoscalers?limit=1');
  const query = `watch=1&resourceVersion=${metadata.resourceVersion}&timeoutSeconds=${forMs / 1000}`;
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    get(`${plane.url}/apis/autoscaling/v2/horizontalpodautoscalers?${query}`, { agent: plane.agent }, resolve).on(
      'error',
      reject,
    );
  });
  const ages: number[] = [];
  for await (const line of createInterface({ input: response })) {
    const { metadata, status } = JSON.parse(line).object;
    if (metadata.name.startsWith('web-'))
      ages.push(ageOf(status.currentMetrics?.[0]?.external?.current.averageValue ?? ''));
  }
  return ages;
}

/** Steps come at evenly spread moments of the controller's period. */
async function secondsToRescale({ plane, prometheus }: Stage, step: number): Promise<number> {
  await delay((step * PERIOD_MS) / STEPS);
  const startedAt = performance.now();
  prometheus.set('step_load', { step: `${step}` }, 30);
  await eventually('a rescale', async () => (await plane.replicas(namespaceOf(0), `step-${step}`)) === 3, {
    intervalMs: 100,
  });
  return (performance.now() - startedAt) / 1000;
}

export async function controller(): Promise<void> {
  console.log(`${COUNT} HPAs read by the real controller every 15 s, then ${STEPS} steps in load`);
  await using stage = await setStage(COUNT, {
    hpaSyncPeriod: '15s',
    controllerManagerFlags: ['--kube-api-qps=200', '--kube-api-burst=400'],
  });
  const { plane, prometheus } = stage;
  await inParallel(COUNT, (index) => plane.apply(deployment(namespaceOf(index), `web-${index}`)));
  await inParallel(STEPS, async (step) => {
    prometheus.set('step_load', { step: `${step}` }, 10);
    const annotations = { [`metric-config.external.step-${step}.prometheus/query`]: `step_load{step="${step}"}` };
    await plane.apply(deployment(namespaceOf(0), `step-${step}`));
    await plane.apply(
      hpa(namespaceOf(0), `step-${step}`, {
        metrics: [externalMetric(`step-${step}`, { averageValue: 10 })],
        annotations,
      }),
    );
  });
  await stage.startTidegauge({ register: true });
  await delay(4 * PERIOD_MS);
  const before = await stage.prometheusRequests();
  const ages = await watchAges(stage, 60_000);
  report('reads', ages.length);
  report('failed reads', ages.filter(Number.isNaN).length, { target: 0 });
  reportAges(ages.filter(Number.isFinite), { p50: 1, p99: 3 });
  report('Prometheus requests a minute', (await stage.prometheusRequests()) - before, { target: 250 });
  const waits = await Promise.all(Array.from({ length: STEPS }, (_, step) => secondsToRescale(stage, step)));
  report('step in load to new replicas, median, s', percentile(waits, 50));
  report('step in load to new replicas, longest, s', percentile(waits, 100));
}
