import fc from 'fast-check';
import t from 'tap';
import type { Subject } from '../../../src/collectors/collector.ts';
import { autogenerationStep } from '../../../src/definitions/autogeneration.ts';
import type { Autoscaler } from '../../../src/definitions/definition.ts';
import { GENERATED_NAME } from '../../../src/definitions/metric-definitions.ts';
import { datadogAutogenerator } from '../../../src/integrations/datadog/autogenerate.ts';
import { isLabelValue, parseSelector } from '../../../src/kube/selector.ts';
import { prometheusAutogenerator } from '../../../src/sources/prometheus/autogenerate.ts';
import { tokenize } from '../../../src/sources/prometheus/lexer.ts';
import { checkPromql } from '../../../src/sources/prometheus/syntax.ts';

const generate = prometheusAutogenerator({ namespaceLabel: 'namespace', rateWindowMs: 90_000 });

function subject(name: string, selector = '', rest: Partial<Subject> = {}): Subject {
  return { namespace: 'shop', type: 'External', name, selector: parseSelector(selector), ...rest };
}

const about = (kind: string, name: string) => ({ type: 'Object' as const, object: { apiVersion: 'v1', kind, name } });

t.test('each kind of metric has its query', async (t) => {
  const cases: [Subject, string][] = [
    [subject('job:depth:sum'), 'sum(job:depth:sum{namespace="shop"})'],
    [
      subject('x', 'a.b/c=1,d in (p.q,r),e notin (s),f,!g'),
      'sum(x{namespace="shop",a_b_c="1",d=~"p\\\\.q|r",e!~"s",f!="",g=""})',
    ],
    [subject('hits_per_second'), 'sum(rate(hits_total{namespace="shop"}[1m30s]))'],
    [
      subject('hits_per_second', '', { type: 'Pods' }),
      'sum by (pod) (rate(hits_total{namespace="shop",pod!=""}[1m30s]))',
    ],
    [subject('x', '', about('Ingress', 'a.b')), 'sum(x{namespace="shop",ingress="a.b"})'],
    [subject('x', '', about('Job', 'j')), 'sum(x{namespace="shop",job_name="j"})'],
    [subject('x', '', about('Namespace', 'shop')), 'sum(x{namespace="shop"})'],
    [subject('Inf'), 'sum({__name__="Inf",namespace="shop"})'],
  ];
  for (const [given, query] of cases) t.equal(generate(given)?.config.query, query);
});

t.test('the name follows from the query alone, and counts as generated', async (t) => {
  const nameOf = (given: Subject) => generate(given)!.origin.name;
  t.equal(nameOf(subject('x', 'a=1,b=2')), nameOf(subject('x', 'b=2,a=1')));
  t.equal(
    new Set([subject('x'), subject('X'), subject('x', 'a=1'), subject('x', '', { type: 'Pods' })].map(nameOf)).size,
    4,
  );
  t.match(datadogAutogenerator({ aggregator: 'avg', rollupSeconds: 30 })(subject('a.b'))?.origin.name, GENERATED_NAME);
});

t.test('whatever the names, the query parses and stays in its namespace', async (t) => {
  const keywords = fc.constantFrom(
    ...'sum count group topk limitk by on offset bool NaN and or atan2 start step range rate _ :'.split(' '),
  );
  const metrics = fc.oneof(keywords, fc.stringMatching(/^[A-Za-z_:][\w:]{0,80}$/));
  const hostile = fc.string({ unit: fc.constantFrom('"', '\\', '}', ')', ' or ', '\n', '#', '`', 'a', 'é') });
  const property = fc.property(metrics, hostile, hostile, (metric, kind, name) => {
    const claim = generate(subject(metric, 'k in (a.b)', about(`K${kind}`, name)))!;
    const query = String(claim.config.query);
    checkPromql(query);
    const selectors = tokenize(query).filter(({ text }) => text === '{');
    const objectName = claim.origin.name;
    return (
      selectors.length === 1 &&
      query.includes('namespace="shop",') &&
      GENERATED_NAME.test(objectName) &&
      isLabelValue(objectName)
    );
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 3, numRuns: 500 }));
  for (const name of ['a.b', 'a-b', '1a', 'a{}', 'a\n', ''])
    t.throws(() => generate(subject(name)), /not the name of a Prometheus metric/);
});

t.test("the step leaves other adapters' metrics alone", async (t) => {
  const step = autogenerationStep({
    generate,
    selector: parseSelector('team'),
    advertises: ({ name }) => name === 'theirs',
  });
  const claims = (name: string, labels: object) => step.claim(subject(name), { labels } as Autoscaler) !== undefined;
  const keda = { team: 'a', 'app.kubernetes.io/managed-by': 'keda-operator' };
  t.strictSame(
    [claims('x', { team: 'a' }), claims('x', {}), claims('theirs', { team: 'a' }), claims('x', keda)],
    [true, false, false, false],
  );
});
