import t from 'tap';
import { checkSpec, resolveSpec } from '../../../../src/definitions/backends/spec.ts';
import { parseSelector } from '../../../../src/kube/selector.ts';
import { prometheusAutogenerator } from '../../../../src/sources/prometheus/autogenerate.ts';
import { defaultPrometheus, prometheus } from '../../../../src/sources/prometheus/index.ts';
import { selectorMatchers } from '../../../../src/sources/prometheus/names.ts';
import { checkPromql, enforceLabel } from '../../../../src/sources/prometheus/syntax.ts';
import { Flags } from '../../../../src/support/flags.ts';

const matchers = (selector: string, utf8Names: boolean) => selectorMatchers(parseSelector(selector), utf8Names).join();

t.test('a rewritten name is refused wherever a series without it would match', async (t) => {
  for (const selector of ['a.b notin (x)', 'a.b!=x', '!a.b', 'a.b=', 'a-b!=x', 'a.io/b!=x', '1a!=x'])
    t.throws(() => matchers(selector, false), /excludes nothing.*utf8Names.*or else write \w+ in/, selector);
  t.equal(matchers('a.b=x,a.c in (y),a.d,a.e!=,a_f!=x', false), 'a_b="x",a_c=~"y",a_d!="",a_e!="",a_f!="x"');
  t.equal(matchers('a.b notin (x),!a.io/c,d!=y', true), '"a.b"!~"x","a.io/c"="",d!="y"');
});

t.test('autogeneration keeps names where the backend does', async (t) => {
  const query = (name: string, namespace: string, namespaceLabel = 'k8s.namespace.name') =>
    prometheusAutogenerator({ namespaceLabel, rateWindowMs: 60_000, keepsUtf8Names: (asking) => asking === 'otel' })({
      namespace,
      type: 'External',
      name,
      selector: parseSelector('queue.name=a'),
    })?.config.query as string;
  const dotted = query('jobs.done_per_second', 'otel');
  t.equal(dotted, 'sum(rate({__name__="jobs.done_total","k8s.namespace.name"="otel","queue.name"="a"}[1m]))');
  t.doesNotThrow(() => checkPromql(dotted));
  t.equal(query('jobs', 'shop', 'namespace'), 'sum(jobs{namespace="shop",queue_name="a"})');
  t.throws(() => query('jobs', 'shop'), /"k8s.namespace.name".*utf8Names/);
  t.throws(() => query('jobs.done', 'shop', 'namespace'), /not the name of a Prometheus metric.*utf8Names/);
  t.throws(() => query('a"}', 'otel'), /not the name of a Prometheus metric; use only/);
});

t.test('a dotted namespace label is enforced in quotes, and needs the option', async (t) => {
  const label = 'k8s.namespace.name';
  t.equal(enforceLabel('a + {"b.c"}', label, 'shop'), `a{"${label}"="shop"} + {"${label}"="shop","b.c"}`);

  const spec = { enforceNamespaceLabel: label, utf8Names: true, partialResponseParameter: false };
  t.throws(() => checkSpec({ enforceNamespaceLabel: label }, 'it', false), /utf8Names/);
  checkSpec(spec, 'it', false);
  const url = '--prometheus-server=http://prometheus.test';
  const fromFlags = (...args: string[]) =>
    defaultPrometheus(new Flags(prometheus.flags, [url, `--prometheus-enforce-namespace-label=${label}`, ...args]));
  await t.rejects(fromFlags(), /needs --prometheus-utf8-names/);
  const flagged = await fromFlags('--prometheus-utf8-names', '--prometheus-partial-response-parameter=false');
  for (const options of [resolveSpec(spec, 'it', String).prometheus, flagged?.prometheus]) {
    const { enforceNamespaceLabel, utf8Names, partialResponseParameter } = options ?? {};
    t.strictSame({ enforceNamespaceLabel, utf8Names, partialResponseParameter }, spec);
  }
});
