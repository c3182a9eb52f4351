import t from 'tap';
import type { Subject } from '../../src/collectors/collector.ts';
import { parseSelector } from '../../src/kube/selector.ts';
import { prometheusAutogenerator } from '../../src/sources/prometheus/autogenerate.ts';
import { createPrometheusClient } from '../../src/sources/prometheus/client.ts';
import { createPrometheusCollector } from '../../src/sources/prometheus/collector.ts';
import { discoverRules } from '../support/rules.ts';
import { collect, failure, listen, plan, testBackend, testServices } from '../support/services.ts';
import { startVictoriaMetrics } from '../support/victoria-metrics.ts';

t.setTimeout(300_000);
const store = await startVictoriaMetrics(['-search.maxUniqueTimeseries=20']);
t.teardown(() => store.stop());
const START = Date.now() - 120_000;
/** A sample every 10 s for ten minutes, so that each stays current however long the tests take. */
const steady = (series: string, value: number) =>
  Array.from({ length: 60 }, (_, step) => `${series} ${value} ${START + step * 10_000}`);
await store.write([
  ...steady('backlog{namespace="shop",queue.name="dlq"}', 5000),
  ...steady('backlog{namespace="shop",queue.name="orders"}', 10),
  ...steady('http.active{k8s.namespace.name="shop",k8s.pod.name="web-0"}', 3),
  ...steady('http.active{k8s.namespace.name="shop",k8s.pod.name="web-1"}', 4),
  ...steady('http.active{k8s.namespace.name="bank",k8s.pod.name="web-0"}', 900),
  ...Array.from({ length: 30 }, (_, n) => steady(`many{n="${n}"}`, 1)).flat(),
  ...Array.from({ length: 600 }, (_, step) => `ticks ${(START + step * 1000) / 1000} ${START + step * 1000}`),
]);

// VictoriaMetrics reads quoted label names from 1.117 on. Debian's is older, so they are respelt in its own escapes.
const respelling = await listen(t, async ({ url, method, body }, response) => {
  const form = new URLSearchParams(body);
  const query = form.get('query') ?? '';
  form.set(
    'query',
    query.replace(/(?<=[{,(])"(\w+(?:\.\w+)+)"(?=[=!)])/g, (_, name: string) => name.replaceAll('.', '\\.')),
  );
  const answer = await fetch(store.url + url, method === 'POST' ? { method, body: form } : {});
  response.writeHead(answer.status).end(await answer.text());
});

const services = testServices(t);
const collector = createPrometheusCollector(services);
const backend = testBackend(store.url, { name: 'VictoriaMetrics' });
const utf8 = (more = {}) => testBackend(respelling.url, { prometheus: { utf8Names: true, ...more } });
const run = (query: string, config = {}) => collect(collector, { query, ...config }, { backend });
const signal = AbortSignal.timeout(280_000);
const NOT_DLQ: Subject = {
  namespace: 'shop',
  type: 'External',
  name: 'backlog',
  selector: parseSelector('queue.name notin (dlq)'),
};

t.test('values, batches and ranges', async (t) => {
  t.strictSame(await run('sum(backlog)'), { kind: 'value', value: 5010 });
  const requests = ['max(backlog)', '2 + 3', 'missing', 'backlog{queue.name="orders"}'].map(
    (query) => plan(collector, { query }, { backend }).request,
  );
  const readings: any[] = (await collector.collectMany?.(requests, { backend, signal })) ?? [];
  t.strictSame(
    readings.map(({ kind, value }) => value ?? kind),
    [5000, 5, 'empty', 10],
  );
  const range = { start: START + 10_000, end: START + 30_000, stepMs: 10_000 };
  const series = await createPrometheusClient(services).range('min(backlog)', range, { backend, signal });
  t.strictSame(
    series.map(({ points }) => points.map(({ value }) => value)),
    [[10, 10, 10]],
  );
});

t.test('it drops NaN, and evaluates 30 s late', async (t) => {
  t.equal((await run('0 * sum(backlog) / 0')).kind, 'empty');
  const { value }: any = await run('ticks');
  t.ok(value <= Date.now() / 1000 - 29, 'the newer samples that it holds are not seen');
});

t.test('a refusal is told by its cause, although the message repeats the query', async (t) => {
  const causes = {
    'backlog{a!="bad duration syntax"} * on () backlog': 'refused the query: series do not match one to one',
    'rat(limit_duration_seconds[1m])': 'refused the query: it calls an unknown function',
    'backlog{a=~"(code = Unavailable"}': 'refused the query: a regular expression is invalid',
    'sum(many)': "refused the query: it is over one of the server's limits",
    'backlog{a="too many samples" b}': 'found a parse error in the query',
  };
  for (const [query, cause] of Object.entries(causes)) {
    const { reason, what } = await failure(run(query));
    t.strictSame([reason, what], ['QueryRejected', `VictoriaMetrics ${cause}`]);
  }
});

t.test('a negative match on a dotted name is refused, or with utf8Names excludes its series', async (t) => {
  const file = {
    externalRules: [
      {
        seriesQuery: 'backlog',
        resources: { template: '<<.Resource>>' },
        metricsQuery: 'sum(<<.Series>>{<<.LabelMatchers>>})',
      },
    ],
  };
  const ask = async (prometheus = backend) =>
    collect(await discoverRules(services, prometheus, file), {}, { subject: NOT_DLQ, defaults: { prometheus } });
  t.match((await failure(ask())).message, /"queue\.name" would be sent as queue_name.*utf8Names/);
  t.strictSame(await ask(utf8()), { kind: 'series', series: [{ labels: {}, value: 10 }] });

  const generate = prometheusAutogenerator({
    namespaceLabel: 'namespace',
    rateWindowMs: 60_000,
    keepsUtf8Names: () => true,
  });
  t.strictSame(await collect(collector, generate(NOT_DLQ)!.config, { backend: utf8() }), { kind: 'value', value: 10 });
});

t.test('a rule finds a dotted series by its dotted labels', async (t) => {
  const rule = {
    seriesQuery: '{__name__="http.active"}',
    resources: { overrides: { 'k8s.namespace.name': { resource: 'namespace' }, 'k8s.pod.name': { resource: 'pod' } } },
    metricsQuery: 'sum by (<<.GroupBy>>) (<<.Series>>{<<.LabelMatchers>>})',
  };
  const prometheus = utf8();
  const rules = await discoverRules(services, prometheus, { rules: [rule] });
  const subject = { type: 'Pods', name: 'http.active' } as const;
  const { values }: any = await collect(rules, {}, { subject, defaults: { prometheus } });
  t.strictSame(Object.fromEntries(values), { 'web-0': 3, 'web-1': 4 });
});

t.test('a dotted label confines a written query to its namespace', async (t) => {
  const confined = utf8({ enforceNamespaceLabel: 'k8s.namespace.name' });
  const query = 'sum({__name__="http.active","k8s.pod.name"="${target}-0"})';
  t.strictSame(await collect(collector, { query }, { backend: confined }), { kind: 'value', value: 3 });
});
