import fc from 'fast-check';
import t from 'tap';
import { isSeparable, type QueryShape, renderQuery } from '../../src/integrations/prometheus-adapter/query.ts';
import { QUERY_FIELDS } from '../../src/integrations/prometheus-adapter/rule.ts';
import { parseTemplate } from '../../src/integrations/prometheus-adapter/template.ts';
import { startPrometheus } from '../support/prometheus.ts';
import { discoverRules } from '../support/rules.ts';
import { collect, testBackend, testServices } from '../support/services.ts';

t.setTimeout(300_000);
const prometheus = await startPrometheus({ scrapeInterval: '2s' });
t.teardown(() => prometheus.stop());
const OWN = ['web-a', 'web-b'];
const CROWD = Array.from({ length: 1500 }, (_, index) => `worker-5d8f7c9b6d-${10_000 + index}`);
// The neighbours lie above and below, and one has a second series, so that whatever lets them in shows.
for (const [pod, value] of Object.entries({ 'web-a': 4, 'web-b': 8, busier: 64, idler: 1 })) {
  for (const [zone, factor] of Object.entries({ x: 1, y: 2 }))
    prometheus.set('busy', { namespace: 'shop', pod, zone }, value * factor);
  prometheus.set('pod_info', { namespace: 'shop', pod }, 1);
}
prometheus.set('busy', { namespace: 'shop', pod: 'busier', zone: 'x', twin: 'yes' }, 32);
for (const pod of CROWD) prometheus.set('work', { namespace: 'shop', pod }, 2);
prometheus.set('work', { namespace: 'shop', pod: 'neighbour' }, 1000);
await prometheus.scraped();
const MOMENT = Date.now() / 1000;
await prometheus.scraped();

const services = testServices(t);
const backend = testBackend(prometheus.url, { name: 'Prometheus' });

const shape = (text: string): QueryShape => ({
  template: parseTemplate(text, QUERY_FIELDS),
  series: 'busy',
  matchers: ['namespace="shop"'],
  values: [],
  label: 'pod',
});

/** The series of the workload's own pods at one fixed time, or "error". */
async function ownSeries(query: string): Promise<string[] | 'error'> {
  const body = new URLSearchParams({ query, time: String(MOMENT) });
  const answer: any = await (await fetch(`${prometheus.url}/api/v1/query`, { method: 'POST', body })).json();
  if (answer.status !== 'success') return 'error';
  const own = answer.data.result.filter(({ metric }: any) => OWN.includes(metric.pod));
  return own.map(({ metric, value }: any) => `${JSON.stringify(metric)} ${Number(value[1]).toPrecision(9)}`).sort();
}

const one = fc.constantFrom<string[]>;
const join = (...parts: (string | fc.Arbitrary<string>)[]) =>
  fc.tuple(...parts.map((part) => (typeof part === 'string' ? fc.constant(part) : part))).map((all) => all.join(''));
const { vector } = fc.letrec<{ vector: string }>((tie) => {
  const inner = tie('vector');
  const chosen = '<<.Series>>{<<.LabelMatchers>>}';
  const grouping = one('', 'by (pod)', 'by (<<.GroupBy>>, zone)', 'by (zone)', 'without (zone)', 'without (pod)');
  const matching = one('', '', '', 'on (pod)', 'ignoring (pod, twin)', 'on (pod, zone)', 'on () group_left ()');
  return {
    vector: fc.oneof(
      { maxDepth: 3 },
      one(chosen, chosen, chosen, `max_over_time(${chosen}[1m])`, `${chosen} offset 1ms`, 'pod_info'),
      join(one('sum ', 'max ', 'count ', 'min '), grouping, ' (', inner, ')'),
      // Between equal values topk chooses at random, so only the values that it chose are kept.
      join('max by (pod) (', one('topk ', 'bottomk ', 'quantile '), grouping, ' (1, ', inner, '))'),
      join(one('abs(', 'absent(', 'sqrt(', '-(', 'sort('), inner, ')'),
      join('(', inner, one(') * 2', ') > bool 5', ') > 5', ') / scalar(count(pod_info))')),
      join('(', inner, ') / scalar(max(', inner, '))'),
      join('clamp_min(', inner, ', scalar(count(', inner, ')))'),
      join('(', inner, one(') + ', ') / ', ') and ', ') or ', ') unless '), matching, ' (', inner, ')'),
      join('max by (namespace) (', inner, ') * on (namespace) group_right pod_info'),
      join('label_replace(', inner, ', "pod", "web-a", "pod", "busier")'),
      join('count_values by (pod) ("pod", ', inner, ')'),
    ),
  };
});

t.test('a widened query gives the pods what the query that names them gives', async (t) => {
  const seen = { widened: 0, differing: 0 };
  const property = fc.asyncProperty(vector, async (text) => {
    const rule = shape(text);
    const [named, wide] = [await ownSeries(renderQuery(rule, OWN)), await ownSeries(renderQuery(rule))];
    const isSame = String(named) === String(wide);
    if (!isSame) seen.differing++;
    if (isSeparable(rule) && text.includes('LabelMatchers') && named !== 'error' && named.length > 0) seen.widened++;
    return isSame || !isSeparable(rule);
  });
  await fc.assert(property, { seed: 12, numRuns: 400 });
  t.ok(seen.widened > 40 && seen.differing > 20, `both kinds of query occur: ${JSON.stringify(seen)}`);
});

const rule = (seriesQuery: string, metricsQuery: string) => ({
  rules: [{ seriesQuery, resources: { template: '<<.Resource>>' }, metricsQuery }],
});
const ofPods = (name: string, pods: string[]) => ({
  subject: { type: 'Pods' as const, name },
  defaults: { prometheus: backend },
  pods: pods.map((name) => ({ name })) as any,
});

t.test('1,500 pods are still named where a neighbour would change their values', async (t) => {
  const query = 'max by (namespace) (work{<<.LabelMatchers>>}) + on (namespace) group_right 0 * work';
  const { values }: any = await collect(
    await discoverRules(services, backend, rule('work', query)),
    {},
    ofPods('work', CROWD),
  );
  t.strictSame(
    CROWD.map((pod) => values.get(pod)),
    CROWD.map(() => 2),
  );
});
