import { writeFileSync } from 'node:fs';
import t from 'tap';
import { CUSTOM, EXTERNAL, ROOT, startAdapter } from '../support/adapter.ts';
import { ANY_NUMBER, hasFields } from '../support/assertions.ts';
import { chartRules, rulesFile } from '../support/chart-rules.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { eventually } from '../support/eventually.ts';
import { startKubelet } from '../support/kubelet.ts';
import { runProcess } from '../support/processes.ts';
import { startPrometheus } from '../support/prometheus.ts';
import { scalingCase } from '../support/scaling.ts';
import { externalMetric, objectMetric, podsMetric } from '../support/workloads.ts';

const BACKLOG = {
  seriesQuery: 'backlog_jobs{env="prod"}',
  resources: { namespaced: false },
  metricsQuery: 'max by (queue) (<<.Series>>{<<.LabelMatchers>>})',
};
const FILE = { rules: chartRules('4s'), externalRules: [BACKLOG], resourceRules: { window: '5m' } };

const [plane, prometheus] = await Promise.all([startControlPlane(), startPrometheus()]);
t.teardown(() => Promise.all([plane.stop(), prometheus.stop()]));
const kubelet = startKubelet(plane);
for (const [queue, value] of Object.entries({ mail: 30, sms: 12, fax: 500 }))
  prometheus.set('backlog_jobs', { env: 'prod', queue }, value);
const writeRules = (text: string) => plane.directory.write('config.yaml', text);
const adapter = await startAdapter(plane, {
  // As prometheus-adapter's chart writes them.
  args: [
    `--prometheus-url=${prometheus.url}`,
    '--metrics-relist-interval=2s',
    '--metrics-max-age=10m',
    '--v=4',
    '--discovery-interval=1m',
    `--config=${writeRules(rulesFile(FILE))}`,
  ],
});

t.test("prometheus-adapter's file, unedited", async (t) => {
  t.jobs = 6;

  t.test('what has no meaning here is logged once', async (t) => {
    t.equal(adapter.logs().filter(({ msg }) => /resourceRules.*metrics-server/.test(msg)).length, 1);
    t.equal(adapter.logs().filter(({ flag }) => flag === '--discovery-interval').length, 1);
  });

  t.test("a Pods metric from the chart's default rules is collected ahead", async (t) => {
    const shop = await scalingCase(plane, 'shop');
    await shop.autoscale('web', 2, { maxReplicas: 4, metrics: [podsMetric('sessions', 10, { tier: 'paid' })] });
    const names = (await kubelet.pods('shop', 'web', 2)).map(({ metadata }) => metadata.name);
    for (const pod of [...names, 'gone']) {
      prometheus.set('sessions', { namespace: 'shop', pod, tier: 'paid' }, 20);
      prometheus.set('sessions', { namespace: 'shop', pod, tier: 'free' }, 900);
      prometheus.set('sessions', { namespace: 'elsewhere', pod, tier: 'paid' }, 900);
      prometheus.set(
        'container_cpu_usage_seconds_total',
        { namespace: 'shop', pod, container: 'main' },
        () => performance.now() / 2000,
      );
    }
    await shop.reaches('web', 4);
    const path = `${CUSTOM}/namespaces/shop/pods/*/sessions?labelSelector=app%3Dweb&metricLabelSelector=tier%3Dpaid`;
    await shop.serves(path, '20', '20');
    hasFields(t, (await shop.read(`${path}&explain=true`)).body.items, [
      { origin: /rules\[3\]/, autoscalers: ['hpa:shop/web'], ageSeconds: ANY_NUMBER },
    ]);

    const rate = await eventually('a rate, on demand', async () => {
      const { items } = await plane.get(`${CUSTOM}/namespaces/shop/pods/*/cpu_usage`);
      return items.length === 2 && items.every(({ value }: any) => /^(4[5-9]|5[0-4])\dm$/.test(value)) && items;
    });
    t.strictSame(rate.map(({ describedObject }: any) => describedObject.name).sort(), names.sort());
    await shop.serves(`${CUSTOM}/namespaces/shop/metrics/sessions`, '2760');
  });

  t.test('Object metrics', async (t) => {
    const site = await scalingCase(plane, 'site');
    prometheus.set('open_connections', { namespace: 'site', ingress: 'my.ing' }, 50);
    prometheus.set('open_connections', { namespace: 'site', ingress: 'other' }, 20);
    const ingress = { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', name: 'my.ing' };
    await site.autoscale('one', 1, { metrics: [objectMetric('open_connections', ingress, { averageValue: 10 })] });
    await site.autoscale('all', 1, {
      metrics: [
        objectMetric('open_connections', { apiVersion: 'v1', kind: 'Namespace', name: 'any' }, { averageValue: 10 }),
      ],
    });
    await Promise.all([site.reaches('one', 5), site.reaches('all', 7)]);
    const other = await site.serves(
      `${CUSTOM}/namespaces/site/ingresses.networking.k8s.io/other/open_connections`,
      '20',
    );
    t.strictSame(other.items[0].describedObject, { ...ingress, namespace: 'site', name: 'other' });
    t.match(
      (await plane.get(CUSTOM)).resources.map(({ name }: any) => name).join(),
      /ingresses.networking.k8s.io\/open_connections/,
    );
  });

  t.test('an external rule gives an item for each series, which the controller sums', async (t) => {
    const jobs = await scalingCase(plane, 'jobs');
    const selector = { matchExpressions: [{ key: 'queue', operator: 'In', values: ['mail', 'sms'] }] };
    await jobs.autoscale('worker', 1, { metrics: [externalMetric('backlog_jobs', { averageValue: 7 }, selector)] });
    await jobs.reaches('worker', 6);
    const { items } = await jobs.serves('backlog_jobs?labelSelector=queue+in+(mail,sms)', '12', '30');
    t.strictSame(items.map(({ metricLabels }: any) => metricLabels.queue).sort(), ['mail', 'sms']);
    await jobs.serves('backlog_jobs?labelSelector=queue%3Dfax', '500');
  });

  t.test('NaN holds the replicas, where it used to read as 0', async (t) => {
    const idle = await scalingCase(plane, 'idle');
    prometheus.set('latency', { namespace: 'idle', service: 'web' }, 'NaN');
    await idle.autoscale('web', 3, {
      metrics: [objectMetric('latency', { apiVersion: 'v1', kind: 'Service', name: 'web' }, { value: 1 })],
    });
    t.ok(await idle.describes('web', /NaN/));
    t.equal(await plane.replicas('idle', 'web'), 3);
  });
});

t.test('an edit takes effect, and a bad one leaves the last good rules', async (t) => {
  const jobs = await scalingCase(plane, 'jobs');
  const doubled = rulesFile({ externalRules: [{ ...BACKLOG, metricsQuery: `2 * ${BACKLOG.metricsQuery}` }] });
  // As PowerShell saves it.
  writeFileSync(`${plane.directory.path}/config.yaml`, `\uFEFF${doubled.replaceAll('\n', '\r\n')}`, 'utf16le');
  await jobs.reaches('worker', 12);
  const file = writeRules(doubled.replace('<<.Series>>', '<<if .Series>>'));
  t.ok(
    await eventually('a warning', () =>
      adapter.logs().some(({ error }) => /config.yaml:5: .*<<if .Series>>/.test(error)),
    ),
  );
  t.ok(await jobs.serves('backlog_jobs?labelSelector=queue%3Dfax', '1000'));

  const args = [
    'serve',
    `--kubeconfig=${plane.kubeconfig}`,
    `--prometheus-server=${prometheus.url}`,
    `--rules=${file}`,
  ];
  hasFields(
    t,
    await runProcess(process.execPath, [
      `${ROOT}/src/cli/main.ts`,
      ...args,
      '--bind-address=127.0.0.1',
      '--secure-port=0',
      '--metrics-address=127.0.0.1:0',
    ]),
    { code: 2, stderr: /config.yaml:5: / },
  );
});

t.test('when Prometheus hangs, on-demand reads fail at their deadline and discovery stays', async (t) => {
  const jobs = await scalingCase(plane, 'jobs');
  prometheus.signal('SIGSTOP');
  t.ok(await jobs.fails('backlog_jobs?labelSelector=queue%3Dfax', /not answering within 2s/));
  hasFields(t, (await plane.get(EXTERNAL)).resources, [{ name: 'backlog_jobs' }]);
  prometheus.signal('SIGCONT');
  t.ok(await jobs.serves('backlog_jobs?labelSelector=queue%3Dfax', '1000'));
});
