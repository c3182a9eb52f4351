import { join } from 'node:path';
import t from 'tap';
import { parseQuantity } from '../../src/kube/quantity.ts';
import { EXTERNAL, ROOT, startAdapter } from '../support/adapter.ts';
import { type Manifest, readManifests } from '../support/admin.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { eventually } from '../support/eventually.ts';
import { exchange } from '../support/https.ts';
import { startKubelet } from '../support/kubelet.ts';
import { grantOldPermissions, registerOldApiServices } from '../support/old-install.ts';
import { freePort, startProcess } from '../support/processes.ts';
import { startPrometheus } from '../support/prometheus.ts';
import { scalingCase } from '../support/scaling.ts';
import { listen } from '../support/services.ts';
import { fluxTable, startInfluxdb } from '../support/stand-ins/influxdb.ts';
import { startNakadi } from '../support/stand-ins/nakadi.ts';
import { everyMinute, startZmon } from '../support/stand-ins/zmon.ts';
import { deployment, externalMetric, hpa, objectMetric, podsMetric } from '../support/workloads.ts';

// Everything here runs as it would after changing only the image of kube-metrics-adapter's Deployment: with its
// permissions, its APIServices, no certificate and none of Tidegauge's CRDs.

t.setTimeout(400_000);
const WEIGHTS = ['zalando.org/backend-weights', 'zalando.org/stack-traffic-weights'];
const RATES = { shop_example_org: 1000, m_example_org: 400, a_wild_example_org: 1500, a_b_wild_example_org: 9000 };

const prometheus = await startPrometheus();
t.teardown(prometheus.stop);
const since = Date.now();
for (const [host, rate] of Object.entries(RATES)) {
  prometheus.set('skipper_serve_host_duration_seconds_count', { host }, () => ((Date.now() - since) / 1000) * rate);
}
prometheus.set('events_waiting', {}, 30);

const influxdb = await startInfluxdb(t, { token: 'influx-token', org: 'ops' }, (flux) =>
  flux.includes('r.app == "renderer"')
    ? fluxTable({ _value: 'long' }, [[70]])
    : fluxTable({ metricvalue: 'double' }, [[flux.length]]),
);
const zmon = await startZmon(t, 'zmon-token', ({ name, tags }) => {
  const known = { 'zmon.check.4711 sessions.open sessions-*': 60, 'zmon.check.1234 custom.* shop': 20 };
  return Object.entries(known).flatMap(([key, value]) =>
    key === `${name} ${tags.key} ${tags.application}` ? [everyMinute([value, value], tags.key)] : [],
  );
});
const nakadi = await startNakadi(t, 'nakadi-token', [
  {
    id: '708095f6-cece-4d02-840e-ee488d710b29',
    owning_application: 'invoicer',
    event_types: ['order.placed'],
    consumer_group: 'default',
    partitions: [
      { unconsumed_events: 150, consumer_lag_seconds: 30 },
      { unconsumed_events: 350, consumer_lag_seconds: 90 },
    ],
  },
]);

const plane = await startControlPlane();
t.teardown(plane.stop);
const kubeconfig = await grantOldPermissions(plane);
const credentials = plane.directory.path;
for (const name of ['zmon', 'nakadi']) {
  plane.directory.write(`${name}-token-secret`, `${name}-token\n`);
  plane.directory.write(`${name}-token-type`, 'Bearer\n');
}
const anySchema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
await plane.apply(
  ...readManifests(join(ROOT, 'manifests/crds')).filter(({ metadata }) => metadata.name.endsWith('.zalando.org')),
  {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'routegroups.zalando.org' },
    spec: {
      group: 'zalando.org',
      scope: 'Namespaced',
      names: { kind: 'RouteGroup', plural: 'routegroups' },
      versions: [{ name: 'v1', served: true, storage: true, schema: anySchema }],
    },
  },
);

const adapter = await startAdapter(plane, {
  kubeconfig,
  crds: false,
  certificate: false,
  register: false,
  args: [
    `--prometheus-server=${prometheus.url}`,
    `--additional-prometheus-server=second=${prometheus.url}`,
    '--skipper-ingress-metrics',
    '--skipper-routegroup-metrics',
    ...WEIGHTS.map((key) => `--skipper-backends-annotation=${key}`),
    '--external-rps-metrics',
    '--scaling-schedule',
    `--influxdb-address=${influxdb.url}`,
    '--influxdb-token=influx-token',
    '--influxdb-org=ops',
    `--zmon-kariosdb-endpoint=${zmon.url}`,
    `--nakadi-endpoint=${nakadi.url}`,
    `--credentials-dir=${credentials}`,
  ],
});
await registerOldApiServices(plane, adapter.port);
const podPort = await freePort();
startKubelet(plane, {
  async onStart({ metadata }, host) {
    if (metadata.namespace !== 'pods') return false;
    await listen(t, (_request, response) => response.end('{"http_server": {"rps": 30}}'), { host, port: podPort });
    return {};
  },
});

/** Applies the objects in a namespace of their own, with a Deployment for each HPA. */
async function applyIn(namespace: string, ...objects: Manifest[]) {
  const scaling = await scalingCase(plane, namespace);
  for (const object of objects) {
    if (object.kind === 'HorizontalPodAutoscaler') await plane.apply(deployment(namespace, object.metadata.name));
    await plane.apply({ ...object, metadata: { ...object.metadata, namespace } });
  }
  return scaling;
}

const example = (name: string) => readManifests(join(ROOT, `examples/${name}.yaml`));
const annotate = (prefix: string, keys: Record<string, string>) =>
  Object.fromEntries(Object.entries(keys).map(([key, value]) => [`metric-config.${prefix}/${key}`, value]));

/** A rate is whole once its counter is a minute old, and even then the scrapes' jitter shows. */
function reads(path: string, expected: number) {
  const check = async () => {
    const { items } = await plane.get(path);
    if (items.length !== 1) throw new Error(`${items.length} items`);
    const value = parseQuantity(items[0].value) ?? Number.NaN;
    if (Math.abs(value - expected) <= expected / 50) return true;
    throw new Error(String(value));
  };
  return eventually(`${path} to read ${expected}`, check, { intervalMs: 2000, timeoutMs: 180_000 });
}

const objectPath = (namespace: string, rest: string) =>
  `/apis/custom.metrics.k8s.io/v1beta1/namespaces/${namespace}/${rest}`;

t.jobs = 20;

t.test('serve starts with every flag, and no command', async (t) => {
  const file = (name: string, text: string) => plane.directory.write(name, text);
  const { cert, key } = await plane.servingCertificate();
  const [certFile, keyFile, token] = [file('all.crt', cert), file('all.key', key), file('token', 'CANARY')];
  const port = await freePort();
  const working = `lister-kubeconfig=${kubeconfig} enable-custom-metrics-api=true enable-external-metrics-api=true
    metrics-address=127.0.0.1:0 metrics-ttl=15m default-collection-interval=60s v=2
    prometheus-server=${prometheus.url} prometheus-server-token-file=${token}
    additional-prometheus-server=b=${prometheus.url} additional-prometheus-server-token-file=b=${token}
    skipper-ingress-metrics skipper-routegroup-metrics=true skipper-backends-annotation=a/b external-rps-metric-name=m
    influxdb-address=${influxdb.url} influxdb-token=CANARY influxdb-org=ops aws-region=eu-central-1,eu-west-1
    zmon-kariosdb-endpoint=${zmon.url} zmon-token-name=z nakadi-endpoint=${nakadi.url} nakadi-token-name=n
    token=CANARY credentials-dir=${credentials} aws-external-metrics scaling-schedule
    scaling-schedule-default-scaling-window=10m scaling-schedule-ramp-steps=10
    scaling-schedule-default-time-zone=Europe/Berlin horizontal-pod-autoscaler-tolerance=0.1
    bind-address=127.0.0.1 secure-port=${port} tls-cert-file=${certFile} tls-private-key-file=${keyFile}
    tls-cipher-suites=TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256
    cert-dir=${credentials} tls-min-version=VersionTLS12 disable-http2-serving=false http2-max-streams-per-connection=0
    client-ca-file=${file('client-ca.crt', plane.pki.clientCa.cert)} authentication-skip-lookup=false
    authentication-tolerate-lookup-failure authentication-token-webhook-cache-ttl=10s
    requestheader-client-ca-file=${file('proxy-ca.crt', plane.pki.frontProxyCa.cert)} requestheader-allowed-names=proxy
    requestheader-uid-headers=x-remote-uid requestheader-username-headers=x-remote-user
    requestheader-group-headers=x-remote-group requestheader-extra-headers-prefix=x-remote-extra-
    authorization-webhook-cache-authorized-ttl=10s authorization-webhook-cache-unauthorized-ttl=10s`.split(/\s+/);
  const meaningless = `disregard-incompatible-hpas garbage-collector-interval=10m resource-update-interval=30s
    kube-client-qps=0 kube-client-burst=0 external-rps-metrics tls-curve-preferences=29
    tls-sni-cert-key=${certFile},${keyFile} permit-port-sharing permit-address-sharing profiling=true profiling=false
    contention-profiling debug-socket-path=${credentials}/debug enable-priority-and-fairness
    authentication-kubeconfig=${kubeconfig} authorization-kubeconfig=${kubeconfig}
    authorization-always-allow-paths=/healthz,/readyz,/livez vmodule=a=2 logtostderr=true alsologtostderr
    stderrthreshold=2 add_dir_header skip_headers skip_log_headers log_dir=${credentials} log_file=${credentials}/log
    log_file_max_size=1800 log_backtrace_at=a.go:1 log-flush-frequency=5s`.split(/\s+/);
  const args = [...working, ...meaningless].map((flag) => `--${flag}`);
  const child = startProcess(process.execPath, [join(ROOT, 'src/cli/main.ts'), ...args]);
  t.teardown(() => child.stop());
  const ready = () => exchange(`https://127.0.0.1:${port}/readyz`, { ca: plane.pki.ca.cert });
  await child.until('it to be ready', async () => (await ready()).status === 200);
  const logged = [...child.log().matchAll(/--([\w-]+) has no meaning here/g)].map(([, name]) => name);
  t.strictSame(
    logged.sort(),
    [...new Set(meaningless.map((flag) => flag.split('=')[0]))].sort(),
    'each is logged once',
  );
  t.notMatch(child.log(), /CANARY/);
});

for (const [source, name, size] of [
  ['influxdb', 'renderer', 7],
  ['zmon', 'sessions', 6],
  ['nakadi', 'invoicer', 5],
] as const) {
  t.test(`examples/${source}.yaml`, async (t) => {
    const { reaches } = await applyIn(source, ...example(source));
    t.ok(await reaches(name, size));
  });
}

t.test('examples/skipper.yaml: 40% of 1,000 requests a second is 400', async (t) => {
  await applyIn('skipper', ...example('skipper'));
  const metric = 'ingresses.networking.k8s.io/storefront/requests-per-second';
  t.ok(await reads(objectPath('skipper', `${metric}?metricLabelSelector=backend%3Dstorefront-blue`), 400));
  t.ok(await eventually('8 replicas', async () => (await plane.replicas('skipper', 'storefront-blue')) >= 8));
});

t.test('examples/requests-per-second.yaml', async (t) => {
  const { reaches } = await applyIn('rps', ...example('requests-per-second'));
  t.ok(await reads(`${EXTERNAL}/namespaces/rps/search-requests`, 350));
  t.ok(await reaches('search', 4));
});

t.test('the higher of two weights, a wildcard host and a Value target: 1,500 over 5 replicas is 300', async (t) => {
  const ingress = { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', name: 'wild' };
  const annotations = { [WEIGHTS[0]!]: '{"backend1": 80, "backend2": 20}', [WEIGHTS[1]!]: '{"backend1": 100}' };
  const { name, ...type } = ingress;
  await applyIn(
    'value',
    { ...type, metadata: { name, annotations }, spec: { rules: [{ host: '*.wild.example.org' }] } },
    hpa('', 'web', {
      minReplicas: 5,
      maxReplicas: 5,
      metrics: [objectMetric('requests-per-second,backend1', ingress, { value: 100 })],
    }),
  );
  t.ok(await reads(objectPath('value', 'ingresses.networking.k8s.io/wild/requests-per-second,backend1'), 300));
});

t.test('a RouteGroup, whose weights are followed as they change', async (t) => {
  const group = (blue: number, green: number, host = 'm.example.org') => ({
    apiVersion: 'zalando.org/v1',
    kind: 'RouteGroup',
    metadata: { namespace: 'routes', name: 'mobile' },
    spec: {
      hosts: [host],
      defaultBackends: [
        { backendName: 'blue', weight: blue },
        { backendName: 'green', weight: green },
      ],
    },
  });
  const described = { apiVersion: 'zalando.org/v1', kind: 'RouteGroup', name: 'mobile' };
  const autoscaler = hpa('routes', 'blue', {
    annotations: annotate('object.requests-per-second.skipper', { backend: 'blue', 'max-age': '10s' }),
    metrics: [objectMetric('requests-per-second', described, { averageValue: 100 })],
  });
  const { describes } = await applyIn('routes', autoscaler);
  t.ok(await describes('blue', /RouteGroup routes\/mobile does not exist/));
  await plane.apply(group(0, 1));
  const path = objectPath('routes', 'routegroups.zalando.org/mobile/requests-per-second');
  t.ok(await reads(path, 0));
  await plane.apply(group(3, 1, 'quiet.example.org'));
  t.ok(await describes('blue', /Prometheus has no skipper_serve_host/), 'a host without series keeps no old load');
  await plane.apply(group(3, 1));
  t.ok(await reads(path, 300));
});

const scalar = 'scalar(sum(events_waiting))\n';
const forms: [title: string, size: number, metric: object, annotations?: Record<string, string>][] = [
  [
    'prometheus-alias',
    3,
    externalMetric('processed-events', { averageValue: 10 }, { type: 'prometheus' }),
    annotate('external.processed-events.prometheus', {
      query: scalar,
      interval: '60s',
      'prometheus-server-alias': 'second',
    }),
  ],
  [
    'prometheus-query-name',
    6,
    externalMetric('prometheus-query', { averageValue: 5 }, { 'query-name': 'waiting' }),
    annotate('external.prometheus-query.prometheus', { waiting: scalar, unused: 'vector(1000)' }),
  ],
  [
    'prometheus-object',
    2,
    objectMetric('events', { apiVersion: 'v1', kind: 'Pod', name: 'dummy-pod' }, { averageValue: 15 }),
    annotate('object.events.prometheus', { query: scalar }),
  ],
  [
    'flux-query',
    4,
    externalMetric('flux-query', { averageValue: 1 }, { 'query-name': 'depth' }),
    annotate('external.flux-query.influxdb', { depth: 'four', other: 'longer than that' }),
  ],
  [
    'zmon-check',
    2,
    externalMetric('zmon-check', { averageValue: 10 }, { 'check-id': '1234', key: 'a.b', 'tag-application': 'shop' }),
    annotate('external.zmon-check.zmon', { key: 'custom.*' }),
  ],
  [
    'nakadi-lag',
    3,
    externalMetric(
      'lag',
      { averageValue: 30 },
      {
        type: 'nakadi',
        'subscription-id': '708095f6-cece-4d02-840e-ee488d710b29',
        'metric-type': 'consumer-lag-seconds',
      },
    ),
  ],
];
for (const [title, size, metric, annotations] of forms) {
  t.test(title, async (t) => {
    const { reaches } = await applyIn(title, hpa('', 'web', { annotations, metrics: [metric] }));
    t.ok(await reaches('web', size));
  });
}

t.test("pods' own JSON, with the right to list pods but not to watch them", async (t) => {
  const keys = { 'json-key': '$.http_server.rps', path: '/metrics', port: String(podPort) };
  const annotations = annotate('pods.requests-per-second.json-path', keys);
  const { reaches } = await applyIn(
    'pods',
    hpa('', 'web', { annotations, maxReplicas: 3, metrics: [podsMetric('requests-per-second', 10)] }),
  );
  t.ok(await reaches('web', 3));
});

t.test('a ScalingSchedule', async (t) => {
  const described = { apiVersion: 'zalando.org/v1', kind: 'ScalingSchedule', name: 'sale' };
  const { name, ...type } = described;
  const schedules = [{ type: 'OneTime', date: new Date(since).toISOString(), durationMinutes: 60, value: 40 }];
  const { reaches } = await applyIn(
    'schedule',
    { ...type, metadata: { name }, spec: { schedules } },
    hpa('', 'web', { metrics: [objectMetric('sale', described, { averageValue: 10 })] }),
  );
  t.ok(await reaches('web', 4));
});
