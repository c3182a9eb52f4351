import t from 'tap';
import { createRuleCollector, createRuleStep } from '../../../../src/integrations/prometheus-adapter/collector.ts';
import { RuleDiscovery } from '../../../../src/integrations/prometheus-adapter/discovery.ts';
import { parseRulesFile } from '../../../../src/integrations/prometheus-adapter/file.ts';
import { RuleReads } from '../../../../src/integrations/prometheus-adapter/reads.ts';
import { parseSelector } from '../../../../src/kube/selector.ts';
import { MetricError } from '../../../../src/support/errors.ts';
import { CUSTOM, EXTERNAL } from '../../../support/adapter.ts';
import { fakeProvider } from '../../../support/api-server.ts';
import { hasFields } from '../../../support/assertions.ts';
import { chartRules, rulesFile } from '../../../support/chart-rules.ts';
import { eventually } from '../../../support/eventually.ts';
import { fakeClock } from '../../../support/fake-clock.ts';
import { parseMetricUrl } from '../../../support/metric-requests.ts';
import { collect, failure, listen, plan, testBackend, testServices } from '../../../support/services.ts';

const RELIST_MS = 600_000;
const MAPPINGS = [
  ['', 'Pod', 'pods', true],
  ['', 'Service', 'services', true],
  ['', 'Namespace', 'namespaces', false],
  ['', 'Node', 'nodes', false],
  ['networking.k8s.io', 'Ingress', 'ingresses', true],
].map(([group, kind, plural, namespaced]: any) => ({
  group,
  version: 'v1',
  kind,
  plural,
  singular: kind.toLowerCase(),
  namespaced,
}));
const mapper: any = {
  forResource: async (name: string, group?: string) =>
    MAPPINGS.find((each) => [each.plural, each.singular].includes(name) && (group ?? each.group) === each.group),
};
const ORDERS = {
  seriesQuery: 'orders_total{namespace!="",pod!=""}',
  resources: { template: '<<.Resource>>' },
  name: { matches: '^(.*)_total$', as: '${1}_per_second' },
  metricsQuery: 'sum by (<<.GroupBy>>) (rate(<<.Series>>{<<.LabelMatchers>>}[2m]))',
};
const BACKLOG = {
  seriesQuery: 'backlog_jobs{env="prod"}',
  resources: { namespaced: false },
  metricsQuery: 'max by (queue) (<<.Series>>{<<.LabelMatchers>>})',
};
const series = (__name__: string, ...labels: string[]) => ({
  __name__,
  ...Object.fromEntries(labels.map((label) => [label, 'x'])),
});
const ORDER_SERIES = { [ORDERS.seriesQuery]: [series('orders_total', 'namespace', 'pod', 'service', 'node', 'tier')] };

/** The rules against a scripted Prometheus, which shows the very text of each query. */
async function setUp(
  t: Parameters<typeof listen>[0],
  file: object,
  listed: Record<string, object[] | string>,
  options = {},
) {
  const state = {
    listed,
    samples: [] as [object, string][],
    queries: [] as string[],
    objects: [] as string[],
    changes: 0,
  };
  const server = await listen(t, ({ url, body }, response) => {
    const match = new URL(url, 'http://host').searchParams.get('match[]');
    const list = state.listed[match ?? ''];
    if (match)
      return list
        ? response.end(typeof list === 'string' ? list : JSON.stringify({ status: 'success', data: list }))
        : response.writeHead(503).end();
    state.queries.push(new URLSearchParams(body).get('query') ?? '');
    const result = state.samples.map(([metric, value]) => ({ metric, value: [1, value] }));
    response.end(JSON.stringify({ status: 'success', data: { resultType: 'vector', result } }));
  });
  const clock = fakeClock();
  const services = testServices(t, { clock });
  const backend = testBackend(server.url, { owner: 'operator', name: '--prometheus-server', prometheus: options });
  const discovery = new RuleDiscovery({
    ...services,
    backend,
    mapper,
    relistMs: RELIST_MS,
    maxAgeMs: RELIST_MS,
    onChange: () => state.changes++,
  });
  t.teardown(() => discovery.stop());
  const use = async (content: object) => {
    discovery.use(parseRulesFile(rulesFile(content)).rules);
    await discovery.tried;
  };
  await use(file);
  const index = () => discovery.index;
  const client: any = { request: async () => ({ items: state.objects.map((name) => ({ metadata: { name } })) }) };
  const undefinedHere = () => Promise.reject(new MetricError('NotFound', 'it is not defined', 'define it'));
  const inner = fakeProvider({ read: undefinedHere, explain: undefinedHere });
  const provider = new RuleReads(inner, {
    ...services,
    client,
    index,
    deadlineMs: 2000,
    backendFor: () => backend,
    admits: (name) => name !== 'unserved',
    getCeiling: () => 10n ** 18n,
  });
  return {
    state,
    clock,
    use,
    collector: createRuleCollector(services, index),
    defaults: { prometheus: backend },
    claim: (subject: object) =>
      createRuleStep(index).claim({ namespace: 'shop', selector: [], ...subject } as any, {} as any),
    read: async (url: string) => (await provider.read(parseMetricUrl(url))).items,
    explain: (url: string) => provider.explain(parseMetricUrl(url)),
    custom: () => [...provider.customMetrics()].map(({ resource, metric }) => `${resource}/${metric}`).sort(),
  };
}

t.test('the worked example for pods', async (t) => {
  const { state, read, explain, custom } = await setUp(t, { rules: [ORDERS] }, ORDER_SERIES);
  t.strictSame(
    custom(),
    ['namespaces', 'nodes', 'pods', 'services'].map((resource) => `${resource}/orders_per_second`),
  );
  state.objects = ['web-a', 'web-b'];
  state.samples = [
    [{ pod: 'web-a' }, '1.2344'],
    [{ pod: 'web-b' }, 'NaN'],
    [{ pod: 'gone' }, '100'],
  ];
  const url = `${CUSTOM}/namespaces/shop/pods/*/orders_per_second?metricLabelSelector=tier%3Dpaid`;
  hasFields(t, await read(url), [
    { value: '1234m', object: { apiVersion: 'v1', kind: 'Pod', namespace: 'shop', name: 'web-a' } },
  ]);
  t.strictSame(state.queries, [
    'sum by (pod) (rate(orders_total{tier="paid",namespace="shop",pod=~"web-a|web-b"}[2m]))',
  ]);
  hasFields(t, await explain(url), [{ origin: 'rule rules[0]', query: /tier="paid"/ }]);

  const named = (name: string) => failure(read(`${CUSTOM}/namespaces/shop/pods/${name}/orders_per_second`));
  hasFields(t, await named('web-b'), { reason: 'InvalidValue', message: /NaN/ });
  hasFields(t, await named('web-c'), { reason: 'EmptyResult' });
  hasFields(t, await named('a%22%7D'), { message: /cannot ask about/ });
  state.samples.push([{ pod: 'web-a', code: '200' }, '5']);
  hasFields(t, await named('web-a'), { message: /several series for one pod/ });
  state.samples = [[{}, '1']];
  hasFields(t, await named('web-a'), { message: /no series with the label "pod"/ });
});

t.test('the worked example for an external metric, and every operator', async (t) => {
  const { state, read } = await setUp(
    t,
    { externalRules: [BACKLOG] },
    { [BACKLOG.seriesQuery]: [series('Backlog_jobs')] },
  );
  state.samples = [
    [{ queue: 'mail' }, '30'],
    [{ queue: 'sms' }, '12'],
  ];
  const url = (selector: string) =>
    `${EXTERNAL}/namespaces/any/backlog_jobs?labelSelector=${encodeURIComponent(selector)}`;
  hasFields(t, await read(url('queue in (mail,sms)')), [{ value: '30', labels: { queue: 'mail' } }, { value: '12' }]);
  await read(url('a=1,b!=2,c notin (x.y),d,!e,app.io/f==3'));
  t.strictSame(state.queries, [
    'max by (queue) (Backlog_jobs{queue=~"mail|sms"})',
    'max by (queue) (Backlog_jobs{a="1",b!="2",c!~"x\\\\.y",d!="",e="",app_io_f="3"})',
  ]);
  hasFields(t, await failure(read(url('a>1'))), { message: /cannot compare/ });
  state.samples[1][1] = 'NaN';
  hasFields(t, await failure(read(url(''))), { reason: 'InvalidValue' }, 'a partial sum would read as less load');
});

t.test('namespaces confine what they should', async (t) => {
  const byValues = { ...BACKLOG, metricsQuery: '<<.Series>>{ns="<<index .LabelValuesByName "ns">>"}' };
  const file = {
    rules: [ORDERS],
    externalRules: [
      { ...byValues, resources: { overrides: { ns: { resource: 'namespace' } } } },
      { ...BACKLOG, resources: {}, name: { as: 'unmapped' } },
    ],
  };
  const { state, read, claim } = await setUp(t, file, {
    ...ORDER_SERIES,
    [BACKLOG.seriesQuery]: [series('backlog_jobs')],
  });
  state.samples = [[{ namespace: 'shop', node: 'n1' }, '1']];
  await read(`${CUSTOM}/namespaces/shop/metrics/orders_per_second`);
  await read(`${CUSTOM}/nodes/n1/orders_per_second`);
  await read(`${EXTERNAL}/namespaces/shop/backlog_jobs?labelSelector=ns%3Dbank`);
  hasFields(t, state.queries, [/\{namespace="shop"\}/, /\{node="n1"\}/, 'backlog_jobs{ns="shop"}']);
  for (const path of ['namespaces/shop/nodes/n1', 'pods/a', 'namespaces/unserved/pods/a']) {
    hasFields(t, await failure(read(`${CUSTOM}/${path}/orders_per_second`)), { reason: 'NotFound' });
  }
  t.equal(
    claim({ type: 'Object', name: 'orders_per_second', object: { apiVersion: 'v1', kind: 'Node', name: 'n1' } }),
    undefined,
  );
  hasFields(t, await failure(read(`${EXTERNAL}/namespaces/shop/unmapped`)), { message: /maps no label to namespaces/ });

  const enforced = await setUp(t, { externalRules: [BACKLOG] }, state.listed, { enforceNamespaceLabel: 'tenant' });
  await failure(enforced.read(`${EXTERNAL}/namespaces/shop/backlog_jobs`));
  hasFields(t, enforced.state.queries, [/tenant="shop"/]);
});

t.test('labels map to resources by override and by template, and the later rule wins', async (t) => {
  const resources = {
    template: 'kube_<<.Group>>_<<.Resource>>',
    overrides: { ns: { resource: 'namespaces' }, svc: { resource: 'service' }, odd: { resource: 'nothing' } },
  };
  const labels = ['ns', 'odd', 'svc', 'kube__service', 'kube_networking_k8s_io_ingress', 'kube_apps_nothing', 'pod'];
  const rules = [ORDERS, { ...ORDERS, resources }];
  const { custom, collector, claim, defaults } = await setUp(
    t,
    { rules },
    { [ORDERS.seriesQuery]: [series('orders_total', ...labels), series('we"ird_total', 'pod')] },
  );
  t.strictSame(
    custom().map((name) => name.split('/')[0]),
    ['ingresses.networking.k8s.io', 'namespaces', 'pods', 'services'],
  );
  const subject = {
    type: 'Object',
    name: 'orders_per_second',
    object: { apiVersion: 'v1', kind: 'Service', name: 'web' },
  } as const;
  t.equal(
    plan(collector, {}, { subject, defaults }).description,
    'sum by (svc) (rate(orders_total{ns="shop",svc="web"}[2m]))',
  );
  hasFields(
    t,
    [claim(subject), claim({ type: 'Pods', name: 'orders_per_second' })],
    [{ origin: { name: 'rules[1]' } }, { origin: { name: 'rules[0]' } }],
  );
});

t.test("the Helm chart's default rules name metrics as they did", async (t) => {
  const [containers, , , others] = chartRules().map(({ seriesQuery }: any) => seriesQuery);
  const named = (...names: string[]) => names.map((name) => series(name, 'namespace', 'pod'));
  const { custom } = await setUp(
    t,
    { rules: chartRules() },
    {
      [containers]: named('container_cpu_usage_seconds_total', 'container_fs_reads_total', 'container_memory_rss'),
      [others]: named('queue_depth', 'http_requests_total', 'process_cpu_seconds_total'),
    },
  );
  const expected = ['cpu_usage', 'fs_reads', 'http_requests', 'memory_rss', 'process_cpu', 'queue_depth'];
  t.strictSame(
    custom(),
    ['namespaces', 'pods'].flatMap((resource) => expected.map((name) => `${resource}/${name}`)),
  );
});

t.test("a Pods metric names the target's pods only where the answer can depend on them", async (t) => {
  const share = {
    ...ORDERS,
    name: { as: 'share' },
    metricsQuery: '<<.Series>>{<<.LabelMatchers>>} / on() group_left sum(<<.Series>>{<<.LabelMatchers>>})',
  };
  const { state, collector, read, defaults } = await setUp(t, { rules: [ORDERS, share] }, ORDER_SERIES);
  state.samples = [[{ pod: 'web-1' }, '3']];
  const options = (name: string, pods: string[]) => ({
    defaults,
    subject: { type: 'Pods' as const, name, selector: parseSelector('') },
    pods: pods.map((name) => ({ name })) as any,
  });
  hasFields(t, plan(collector, {}, options('orders_per_second', [])), {
    batchKey: 'promql',
    description: /namespace="shop",pod!=""/,
  });
  t.strictSame(await collect(collector, {}, options('share', ['web-1', 'web-2'])), {
    kind: 'pods',
    values: new Map([['web-1', 3]]),
    sampledAt: undefined,
  });
  t.match(state.queries.at(-1), /sum\(orders_total\{namespace="shop",pod=~"web-1\|web-2"\}\)/);

  state.objects = Array.from({ length: 1500 }, (_, index) => `web-5d8f7c9b6d-${index}`);
  state.samples = [...state.objects, 'another'].map((pod) => [{ pod }, '1']);
  t.equal((await read(`${CUSTOM}/namespaces/shop/pods/*/orders_per_second`)).length, 1500);
  t.ok(state.queries.at(-1)!.length < 200, '1,500 pods do not make a long query');
});

t.test('a list that fails holds back only the names that it might have, and later stays as it was', async (t) => {
  const { state, clock, claim, use, read } = await setUp(t, { externalRules: [BACKLOG] }, {});
  const backlog = { type: 'External', name: 'backlog_jobs' };
  hasFields(t, await failure(() => claim(backlog)), { reason: 'NotReady', message: /externalRules\[0\].*HTTP 503/ });
  hasFields(t, await failure(read(`${EXTERNAL}/namespaces/shop/backlog_jobs`)), { reason: 'NotReady' });
  t.strictSame(
    [claim({ type: 'External', name: 's0-keda' }), claim({ type: 'Pods', name: 'rps' })],
    [undefined, undefined],
  );

  async function relist(list: object[] | string, afterMs: number) {
    const before = state.changes;
    state.listed[BACKLOG.seriesQuery] = list;
    await clock.advance(afterMs);
    await eventually('the list', () => state.changes > before);
  }
  await relist([series('backlog_jobs')], 1000);
  t.ok(claim(backlog));
  await relist('{"status":"success","data":[{"__name__":"other"},', RELIST_MS);
  t.ok(claim(backlog), 'half a list is no list');
  await use({ externalRules: [{ ...BACKLOG, name: { as: 'renamed' } }] });
  hasFields(
    t,
    [claim(backlog), claim({ ...backlog, name: 'renamed' })],
    [undefined, { origin: { kind: 'rule', name: 'externalRules[0]' } }],
    'new rules use the last list',
  );
  await relist([], 1000);
  t.equal(claim({ ...backlog, name: 'renamed' }), undefined);
});
