import t from 'tap';
import { parseRulesFile } from '../../../../src/integrations/prometheus-adapter/file.ts';
import {
  isSeparable,
  type QueryShape,
  renderQuery,
  toQueryShape,
} from '../../../../src/integrations/prometheus-adapter/query.ts';
import { QUERY_FIELDS } from '../../../../src/integrations/prometheus-adapter/rule.ts';
import { RuleIndex } from '../../../../src/integrations/prometheus-adapter/rule-index.ts';
import { parseTemplate } from '../../../../src/integrations/prometheus-adapter/template.ts';
import { checkPromql } from '../../../../src/sources/prometheus/syntax.ts';
import { chartRules, rulesFile } from '../../../support/chart-rules.ts';
import { testBackend } from '../../../support/services.ts';

/** `{M}` stands for the rule's matchers. */
const shape = (text: string, more: Partial<QueryShape> = {}): QueryShape => ({
  template: parseTemplate(text.replaceAll('{M}', '{<<.LabelMatchers>>}'), QUERY_FIELDS),
  series: 'busy',
  matchers: [],
  values: [['namespace', 'shop']],
  label: 'pod',
  ...more,
});

t.test('matchers are widened only where the syntax tree proves that pods are independent', async (t) => {
  const independent = [
    ...chartRules().map(({ metricsQuery }: any) => metricsQuery),
    'a{M}',
    'SUM WITHOUT (code) (rate(a{M}[2m] offset 1m)) * 60 # topk(1, a{M})',
    'sum by (pod) (rate(a{M}[1m])) / sum by (pod) (rate(b{M}[1m]))',
    'histogram_quantile(0.9, sum by (le, <<.GroupBy>>) (rate(a{M}[1m])))',
    'max_over_time(sum by (pod) (a{M})[5m:]) / scalar(b{namespace="<<.LabelValuesByName.namespace>>"})',
  ];
  const dependent = [
    'max by (namespace)(busy{M}) * on (namespace) group_right pod_info',
    'sum without (pod) (a{M}) + on () group_right b',
    'sum without ("p\\x6fd") (a{M})',
    'sum by (pod) (a{M} * on (pod) group_left b)',
    'a{M} / ignoring (pod) b{M}',
    'a{M} / scalar(sum(a{M}))',
    'b unless on () a{M} > 5',
    'topk(1, a{M})',
    'limitk by (pod) (1, a{M})',
    'label_replace(a{M}, "pod", "$1", "owner", "(.*)")',
    'absent_over_time(a{M}[1m])',
    'sum by (pod) (rate({__name__=~"a|b",<<.LabelMatchers>>}[1m]))',
    'a{pod=~"<<.LabelValuesByName.pod>>"}',
    'range_normalize(a{M})',
  ];
  t.strictSame(
    independent.filter((text) => !isSeparable(shape(text))),
    [],
  );
  t.strictSame(
    dependent.filter((text) => isSeparable(shape(text))),
    [],
  );
  t.equal(isSeparable(shape('sum by (<<.GroupBy>>) (<<.Series>>{M})', { series: 'a.b', label: 'k8s.pod' })), true);
});

t.test('a long list of names is never replaced by "any" in a query that compares pods', async (t) => {
  const ends = Array.from({ length: 500 }, (_, index) => String(index));
  const names = [...ends.map((end) => `my.web-5d8f7-${end}`), 'lone'];
  t.equal(renderQuery(shape('a{M}'), names), 'a{pod!=""}');
  t.equal(
    renderQuery(shape('topk(1, a{M})'), names),
    `topk(1, a{pod=~"my\\\\.web-5d8f7-(?:${ends.join('|')})|(?:lone)"})`,
  );
  t.equal(renderQuery(shape('<<.LabelValuesByName.pod>>'), names), `my.web-5d8f7-(?:${ends.join('|')})|(?:lone)`);
  t.throws(() => renderQuery(shape('topk(1, a{M})'), []), /no pods to ask about/);
});

t.test('names outside the classic alphabet are written for where they stand', async (t) => {
  const queries = {
    'sum by (<<.GroupBy>>) (<<.Series>> {M})': 'sum by ("k8s.pod") ({__name__="a.b","k8s.pod"="w"})',
    'rate(<<.Series>>_total[1m]) + <<.Series>>{}': 'rate({__name__="a.b_total"}[1m]) + {__name__="a.b"}',
    '{__name__="<<.Series>>",<<.GroupBy>>!=""}': '{__name__="a.b","k8s.pod"!=""}',
    'label_join(x{M}, "<<.GroupBy>>", "", "a")': 'label_join(x{"k8s.pod"="w"}, "k8s.pod", "", "a")',
  };
  for (const [text, query] of Object.entries(queries)) {
    t.equal(renderQuery(shape(text, { series: 'a.b', label: 'k8s.pod' }), ['w']), query);
    t.doesNotThrow(() => checkPromql(query));
  }
});

t.test('a dotted label or metric needs utf8Names', async (t) => {
  const written = {
    seriesQuery: '{job="otel"}',
    resources: { overrides: { 'k8s.namespace.name': { resource: 'namespace' } } },
    metricsQuery: '<<.Series>>{<<.LabelMatchers>>}',
  };
  const { rules, findings } = parseRulesFile(rulesFile({ externalRules: [written] }));
  t.strictSame(findings, []);
  const offer = { rule: rules[0]!, metric: 'a', series: 'a', namespaceLabel: 'k8s.namespace.name' };
  const query = (utf8Names: boolean) =>
    renderQuery(toQueryShape(offer, 'shop', [], testBackend('http://prometheus.test', { prometheus: { utf8Names } })));
  t.equal(query(true), 'a{"k8s.namespace.name"="shop"}');
  t.throws(() => query(false), /"k8s.namespace.name".*utf8Names/);

  t.equal(new RuleIndex([offer]).find('external', 'a.b'), undefined);
  t.throws(() => new RuleIndex([offer], true).find('external', 'a.b'), /has not listed its series yet/);
});
