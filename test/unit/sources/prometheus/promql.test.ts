import fc from 'fast-check';
import t from 'tap';
import { parseSelector } from '../../../../src/kube/selector.ts';
import { expandQuery, quoteString } from '../../../../src/sources/prometheus/escape.ts';
import { blankComments, isScalar, tokenize } from '../../../../src/sources/prometheus/lexer.ts';
import { selectorMatchers } from '../../../../src/sources/prometheus/names.ts';
import { checkPromql, enforceLabel } from '../../../../src/sources/prometheus/syntax.ts';
import { MetricError } from '../../../../src/support/errors.ts';
import { hostileText, query } from '../../../support/promql.ts';
import { failure } from '../../../support/services.ts';

const subjectWith = (name: string) =>
  ({
    namespace: 'shop',
    type: 'External',
    name: 'm',
    selector: [],
    target: { apiVersion: 'v1', kind: 'K', name },
  }) as const;
const enforce = (text: string) => enforceLabel(text, 'ns', 'shop');

t.test('placeholders are escaped for where they stand', async (t) => {
  const expand = (text: string, name = 'a.b-c') => expandQuery(text, subjectWith(name));
  t.equal(expand('m{a="${target}",b=~"${target}-.*",c!~`${target}`}'), 'm{a="a.b-c",b=~"a\\\\.b-c-.*",c!~`a\\.b-c`}');
  t.equal(expand('m{a=${target}} / ${namespace}_total'), 'm{a="a.b-c"} / shop_total');
  t.equal(expand('label_replace(m, "a", "${1}", "b", "(.*)")'), 'label_replace(m, "a", "${1}", "b", "(.*)")');
  t.match((await failure(() => expand('${target}_total'))).message, /part of a PromQL name.*in a string/);
  t.match((await failure(() => expand('m{a="\\${target}"}'))).fix, /backslash/);
  t.match((await failure(() => expand('m{a=`${target}`}', '`'))).fix, /double quotes/);
});

t.test('no name changes the shape of a query', async (t) => {
  const template = fc.constantFrom('m{a="${target}"}', "m{a='x${target}'}", 'm{a=~"${target}"}', 'm{a=${target}}');
  const property = fc.property(template, fc.oneof(hostileText, fc.string({ unit: 'grapheme' })), (text, name) => {
    const kinds = tokenize(expandQuery(text, subjectWith(name))).map(({ kind }) => kind);
    return kinds.join() === 'word,symbol,word,symbol,string,symbol';
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 2, numRuns: 500 }));
  t.equal(quoteString('a"\\\n'), '"a\\"\\\\\\n"');
});

t.test('selectors become matchers', async (t) => {
  const selector = parseSelector('app.kubernetes.io/name=a,b!=c,d in (e.f,g),h notin (i),j,!k,1st=x');
  t.equal(
    selectorMatchers(selector, false).join(),
    'app_kubernetes_io_name="a",b!="c",d=~"e\\\\.f|g",h!~"i",j!="",k="",_1st="x"',
  );
  t.match((await failure(() => selectorMatchers(parseSelector('a>1'), false))).what, /cannot compare/);
});

t.test('scalars are told from vectors', async (t) => {
  for (const text of ['1e-3', '-Inf', 'time() - scalar(max(a{b=")"}))', '(1 > bool 2)'])
    t.ok(isScalar(tokenize(text)), text);
  for (const text of ['time', 'scalar + 1', 'vector(time())', 'scalar(a) * b', '{"a"}'])
    t.notOk(isScalar(tokenize(text)), text);
});

t.test('every selector gets the matcher', async (t) => {
  const cases = {
    a: 'a{ns="shop"}',
    'a{ns="bank"} or {"b.c", "ns"=~".+"}': 'a{ns="shop",ns="bank"} or {ns="shop","b.c", "ns"=~".+"}',
    'sum by (a) (rate(b[5m] offset 1h)) / on (c) group_left (d) e':
      'sum by (a) (rate(b{ns="shop"}[5m] offset 1h)) / on (c) group_left (d) e{ns="shop"}',
    'max_over_time((a:b @ end())[1h:1m])': 'max_over_time((a:b{ns="shop"} @ end())[1h:1m])',
    'a #x\ror b': 'a{ns="shop"}   \ror b{ns="shop"}',
    'label_replace(a, "x", "b{}", "y", "#")': 'label_replace(a{ns="shop"}, "x", "b{}", "y", "#")',
    'sum + by': 'sum{ns="shop"} + by{ns="shop"}',
  };
  for (const [text, expected] of Object.entries(cases)) t.equal(enforce(text), expected);
});

t.test("Prometheus 3's quoted names and durations as numbers", async (t) => {
  t.equal(
    enforceLabel('sum by ("k8s.pod") ({"commandes.prêtes", "a.b"="c"}) / 1m', 'namespace', 'shop'),
    'sum by ("k8s.pod") ({namespace="shop","commandes.prêtes", "a.b"="c"}) / 1m',
  );
  t.strictSame([isScalar(tokenize('{"a.b"}')), isScalar(tokenize('time() % 1h30m'))], [false, true]);
});

t.test('what cannot be confined is refused', async (t) => {
  t.match((await failure(() => enforce('info(a)'))).what, /info\(\)/);
  t.match((await failure(() => enforce('info(a, {b="c"})'))).what, /info\(\)/);
  const dialects = [
    'a{b="c" or d="e"}',
    'WITH (f = a) f',
    'a default b',
    'a\\-b',
    'a{b=`\\`}',
    'é',
    'a @ b',
    'union(a)',
  ];
  for (const text of [...dialects, '', 'a{', 'a{b="c}', 'a b', `${'('.repeat(101)}a${')'.repeat(101)}`]) {
    t.match((await failure(() => enforce(text))).what, /parse error/, text.slice(0, 30));
  }
  t.match((await failure(() => checkPromql('sum(a) by\n  (b) c'))).what, /at 2:7, near "c"/);
});

t.test('the longest chains are confined whole, or refused', async (t) => {
  for (const text of [
    `${'a^'.repeat(8000)}a`,
    `${'a+'.repeat(8000)}a`,
    `${'-'.repeat(16_000)}a`,
    `${'sum or '.repeat(2000)}a`,
  ]) {
    const outcome = await Promise.try(() => enforce(text)).catch((error) => error);
    t.ok(outcome instanceof MetricError || !/(a|sum)(?!\{ns="shop"\})/.test(outcome), text.slice(0, 10));
  }
});

t.test('valid queries parse, before and after; other text only ever gives a MetricError', async (t) => {
  const valid = fc.property(query, (text) => {
    checkPromql(enforce(text));
    return blankComments(text).length === text.length;
  });
  t.doesNotThrow(() => fc.assert(valid, { seed: 2, numRuns: 300 }));
  const fuzz = fc.property(fc.oneof(hostileText, fc.string({ unit: 'binary' })), (text) => {
    try {
      return enforce(text).length >= text.length;
    } catch (error) {
      return error instanceof MetricError;
    }
  });
  t.doesNotThrow(() => fc.assert(fuzz, { seed: 2, numRuns: 2000 }));
});

t.test('a line with an unclosed string is scanned once', async (t) => {
  const query = `"${'\\"'.repeat(8000)}`;
  t.strictSame(
    tokenize(`a${query}\nb`).map(({ kind }) => kind),
    ['word', 'unclosed', 'word'],
  );
  t.throws(() => checkPromql(query), /never closed/);
});
