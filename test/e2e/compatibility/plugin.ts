import type { Test } from 'tap';
import { type Adapter, CUSTOM } from '../../support/adapter.ts';
import { ANY_NUMBER, hasFields } from '../../support/assertions.ts';
import type { ControlPlane } from '../../support/control-plane.ts';
import { eventually } from '../../support/eventually.ts';
import { annotationsFor } from '../../support/json-source.ts';
import { startKubelet } from '../../support/kubelet.ts';
import { scalingCase } from '../../support/scaling.ts';
import { listen } from '../../support/services.ts';
import {
  deployment,
  externalMetric,
  hpa,
  metricDefinition,
  objectMetric,
  podsMetric,
} from '../../support/workloads.ts';

/** Runs the release's plugin.ts. It leaves the autoscaler plugin/web with a ready, a silent and a pending pod. */
export async function pluginCases(t: Test, plane: ControlPlane, adapter: Adapter): Promise<void> {
  const { url, requests } = await listen(t, (_request, response) => response.setHeader('x-answer', 'yes').end('21'));
  const posted = (topic: string, isReady: (seen: any) => unknown = () => true) =>
    eventually(`the plugin's report on ${topic}`, () => {
      const request = requests.findLast((each) => each.url === `/${topic}?from=plugin`);
      const seen = request && JSON.parse(request.body);
      return seen && isReady(seen) && { request, seen };
    });
  const tenant = await scalingCase(plane, 'plugin');
  const define = (name: string, collector: string, config: object, more = {}) =>
    plane.apply(metricDefinition('plugin', name, { plugin: { name: collector, config: { url, ...config } }, ...more }));
  const target = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'services' };
  let started = 0;
  startKubelet(plane, {
    onStart: ({ metadata }) => (metadata.labels.app === 'web' && ++started > 2 ? false : undefined),
  });

  t.test('a plugin gets every service, and the context of its plan and its collection', async (t) => {
    await plane.apply(
      {
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { namespace: 'plugin', name: 'login', labels: { 'tidegauge.dev/credentials': 'true' } },
        stringData: { password: 'secret' },
      },
      {
        apiVersion: 'tidegauge.dev/v1alpha1',
        kind: 'MetricBackend',
        metadata: { namespace: 'plugin', name: 'main' },
        spec: {
          url,
          auth: {
            basic: { username: { value: 'ann' }, password: { secretKeyRef: { name: 'login', key: 'password' } } },
          },
        },
      },
      metricDefinition('plugin', 'input', { jsonPath: { endpoint: `${url}/input`, jsonKey: '$' } }),
    );
    await define('probe', 'services', {}, { backend: 'main' });
    await tenant.autoscale('services', 1, {
      metrics: [externalMetric('probe', { averageValue: 42 }, { tier: 'gold' })],
    });
    await tenant.serves('probe?labelSelector=tier%3Dgold', '42');
    const { request, seen } = await posted('services', ({ remembered, input }) => remembered && input?.kind);
    hasFields(t, request, { method: 'POST', headers: { 'x-probe': 'yes' } });
    hasFields(t, seen, {
      subject: {
        namespace: 'plugin',
        type: 'External',
        name: 'probe',
        selector: [{ key: 'tier', operator: '=', values: ['gold'] }],
        target,
        targetType: 'AverageValue',
      },
      shared: 'operator',
      backend: {
        name: 'MetricBackend plugin/main',
        fingerprint: /./,
        owner: 'tenant',
        urls: [`${url}/`],
        headers: {},
        auth: { type: 'basic', username: 'ann', password: 'secret' },
      },
      remembered: 'kept',
      input: { kind: 'value', value: 21 },
      response: { status: 200, headers: { 'x-answer': 'yes' }, body: '21' },
      streamed: { status: 200, body: '21' },
      egress: { lookedUp: '127.0.0.1', resolved: '127.0.0.1' },
      kube: { server: plane.url, namespace: 'string', names: ['input'], lines: 1, token: 'string' },
      clock: { now: ANY_NUMBER, monotonic: ANY_NUMBER, cancelledRan: false },
    });
    t.equal(requests.find((each) => each.url === '/number')?.headers.authorization, `Basic ${btoa('ann:secret')}`);
    t.strictSame([...new Set(adapter.logs('probing').map(({ probe }) => probe))], ['info', 'warn', 'error']);
  });

  t.test('a plugin adapts annotations, and serves Pods and Object metrics', async (t) => {
    const web: any = deployment('plugin', 'web', 3);
    web.spec.template.spec.containers[0].ports = [{ name: 'http', containerPort: 8080 }];
    const annotations = {
      ...annotationsFor('pods.load.first-pod', { address: url }),
      ...annotationsFor('object.letters.name-length', { unit: 'letters' }),
    };
    const metrics = [podsMetric('load', 5), objectMetric('letters', target, { averageValue: 1 })];
    await plane.apply(web, hpa('plugin', 'web', { metrics, annotations, minReplicas: 3, maxReplicas: 3 }));
    const { seen } = await posted('pods', (pods) => pods.length === 2);
    const pod = {
      namespace: 'plugin',
      name: /^web-/,
      uid: /^[0-9a-f-]{36}$/,
      labels: { app: 'web' },
      ip: /^127\./,
      ports: [{ name: 'http', port: 8080 }],
      readySince: ANY_NUMBER,
      pending: false,
      live: true,
    };
    hasFields(t, seen, [pod, pod]);
    const root = `${CUSTOM}/namespaces/plugin`;
    t.ok(await tenant.serves(`${root}/pods/*/load?labelSelector=app%3Dweb`, '10'));
    t.ok(await tenant.serves(`${root}/deployments.apps/services/letters`, '8'));
  });

  t.test("a plugin's batches, series, empty readings and errors reach the reader", async (t) => {
    for (const outcome of ['series', 'empty', 'error'])
      await define(outcome, 'batches', { outcome }, { alwaysActive: true });
    t.strictSame((await posted('batch')).seen, { owner: 'tenant' });
    hasFields(t, await tenant.serves('series', '1', '2'), {
      items: [{ metricLabels: { shard: 'a' } }, { metricLabels: { shard: 'b' } }],
    });
    const metrics = [externalMetric('annotated', { value: 3 }, { wanted: 'series' })];
    await tenant.autoscale('annotated', 1, {
      metrics,
      annotations: annotationsFor('external.annotated.batches', { address: url }),
    });
    t.ok(
      await tenant.serves('annotated?labelSelector=wanted%3Dseries', '1', '2'),
      "an External metric's labels reach it",
    );
    const refusal = (reason: string) => ({ status: 503, body: { details: { causes: [{ reason }] } } });
    hasFields(t, await tenant.fails('empty', /the probe has no data.*feed it/), refusal('EmptyResult'));
    hasFields(t, await tenant.fails('error', /the probe refuses; ask again/), refusal('QueryRejected'));
  });
}
