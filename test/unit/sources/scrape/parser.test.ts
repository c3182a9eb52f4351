import fc from 'fast-check';
import t from 'tap';
import type { Format } from '../../../../src/sources/scrape/line.ts';
import { compileMatcher, parseSeriesSelector } from '../../../../src/sources/scrape/series-selector.ts';
import { MetricError } from '../../../../src/support/errors.ts';
import { arbitrarySample, formatSample, parsePage } from '../../../support/pages.ts';

const parse = async (page: string, format?: Format) =>
  (await parsePage(page, format)).map(({ name, labels, value, at }) => [name, [...labels].flat(), value, at]);
const onlyMetricErrors = (error: unknown) => {
  if (!(error instanceof MetricError)) throw error;
};

t.test('the text format', async (t) => {
  t.strictSame(await parse('\uFEFF# HELP a b\r\n\r\n  a { k = "v" , e="", }\t+1.5e3  -12 \r\nb -Inf'), [
    ['a', ['k', 'v'], 1500, -12],
    ['b', [], Number.NEGATIVE_INFINITY, undefined],
  ]);
  t.strictSame(await parse(String.raw`a{p="C:\\new\n\"x\"\t",__proto__="}"} 1`), [
    ['a', ['p', 'C:\\new\n"x"\\t', '__proto__', '}'], 1, undefined],
  ]);
  t.strictSame(await parse('{"my.métric","a.b"="c"} 1\n{k="v", "x y"} 2\n'), [
    ['my.métric', ['a.b', 'c'], 1, undefined],
    ['x y', ['k', 'v'], 2, undefined],
  ]);
  for (const line of [
    'a',
    'a{}',
    'a 1 2 3',
    'a 1,5',
    'a 0x10',
    'a{k="1",k="2"} 1',
    'a{"b"} 1',
    '{k="v"} 1',
    'a{k="v" l="w"} 1',
    '{"a": 1}',
  ]) {
    await t.rejects(parse(line), /line 1 of the page is not valid/, line);
  }
});

t.test('OpenMetrics', async (t) => {
  const page = '# TYPE a counter\n# UNIT a s\na_total{k="# {"} 1 17.5 # {id="x"} 0.6 17\nb 2 # {} 1\n';
  t.strictSame(await parse(`${page}# EOF`, 'openmetrics'), [
    ['a_total', ['k', '# {'], 1, 17_500],
    ['b', [], 2, undefined],
  ]);
  await t.rejects(parse(page, 'openmetrics'), /cut short/);
  await t.rejects(parse('# EOF\na 1\n', 'openmetrics'), /line 2/);
});

t.test('what is written is read back, wherever the chunks end', async (t) => {
  const roundTrips = fc.asyncProperty(
    fc.array(arbitrarySample, { maxLength: 4 }),
    fc.integer({ min: 1, max: 50 }),
    async (samples, size) => {
      const read = await parsePage(samples.map(formatSample).join(''), 'text', size);
      return (
        read.map((sample) => formatSample({ ...sample, labels: [...sample.labels] })).join() ===
        samples.map(formatSample).join()
      );
    },
  );
  await t.resolves(fc.assert(roundTrips, { seed: 1, numRuns: 400 }));
});

t.test('fuzz: damaged pages give samples or a MetricError', async (t) => {
  const damage = fc.array(fc.tuple(fc.nat(), fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('"\\{}\n #')))), {
    maxLength: 3,
  });
  const formats = fc.constantFrom<Format>('text', 'openmetrics');
  const survives = fc.asyncProperty(arbitrarySample, damage, formats, async (sample, edits, format) => {
    const page = Buffer.from(`${formatSample(sample)}# EOF\n`);
    for (const [position, byte] of edits) page[position % page.length] = byte;
    await parsePage(page, format).catch(onlyMetricErrors);
  });
  await t.resolves(fc.assert(survives, { seed: 1, numRuns: 4000 }));
});

t.test('long hostile lines are refused without backtracking', async (t) => {
  const fills = [' ', '1', '\\\\', '"', 'k', '# {', 'k="",'];
  for (const fill of fills) {
    const run = fill.repeat(60_000 / fill.length);
    const lines = [`a ${run}x y z`, `a{${run}!`, `a{k="${run}`, `a{k${run}!`, `a 1 ${run}x y`, `a ${run}x`];
    const outcomes = await Promise.all(lines.map((line) => parsePage(line).catch((error) => error.reason)));
    t.strictSame(new Set(outcomes), new Set(['BadResponse']), fill);
  }
});

t.test('selectors: quoted values are read back, and any text gives a selector or a MetricError', async (t) => {
  const readsBack = fc.property(arbitrarySample, ({ name, labels }) => {
    const { matchers } = parseSeriesSelector(
      `${name}{${labels.map(([label, value]) => `${label}=${JSON.stringify(value)}`).join(', ')}}`,
    );
    return JSON.stringify(matchers.map(({ label, value }) => [label, value])) === JSON.stringify(labels);
  });
  t.doesNotThrow(() => fc.assert(readsBack, { seed: 1, numRuns: 500 }));
  const tokens = fc.array(fc.constantFrom(...'{}"\'`\\,=~!( a'.split(''), '=~', '"a"', '"("', '__name__', '\\u12'), {
    maxLength: 8,
  });
  const survives = fc.property(tokens, (parts) => {
    try {
      parseSeriesSelector(`a{${parts.join('')}}`).matchers.map(compileMatcher);
    } catch (error) {
      onlyMetricErrors(error);
    }
  });
  t.doesNotThrow(() => fc.assert(survives, { seed: 1, numRuns: 4000 }));
});
