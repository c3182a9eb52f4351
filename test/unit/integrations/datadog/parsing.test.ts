import fc from 'fast-check';
import t from 'tap';
import { checkQuery, chunkQueries, escapedLength } from '../../../../src/integrations/datadog/source/query.ts';
import { readAnswer } from '../../../../src/integrations/datadog/source/series.ts';
import { referencedName } from '../../../../src/integrations/datadog/step.ts';
import { MetricError } from '../../../../src/support/errors.ts';
import { hasFields, throwsWith } from '../../../support/assertions.ts';

const SEEDED = { seed: 7, numRuns: 500 };

/** Whether the work succeeded. Only a MetricError may stop it. */
function accepts(work: () => unknown): boolean {
  try {
    work();
    return true;
  } catch (error) {
    if (error instanceof MetricError) return false;
    throw error;
  }
}

t.test('local syntax checks', async (t) => {
  for (const query of [
    'avg:a.b{*}.rollup(30)',
    "top(avg:a{x:1,y:2} by {host}, 1, 'mean', 'desc')",
    'sum:a{env IN (a,b) AND x:1}.as_count() / sum:b{*}.as_count()',
  ]) {
    t.doesNotThrow(() => checkQuery(query), query);
  }
  for (const [query, message] of [
    [' \n', /empty/],
    ['avg:a{x:1', /unclosed "\{"/],
    ['avg:a{x:1)', /"\)" that closes nothing/],
    ['avg:a{*},avg:b{*}', /comma outside/],
    ["top(avg:a{*}, 1, 'mean)", /unclosed quote/],
    ["avg:a{x:'},avg:b{y:'}", /comma outside/],
    [`avg:a{${'é'.repeat(1200)}}`, /over 7000 characters/],
  ] as const) {
    throwsWith(t, () => checkQuery(query), { reason: 'InvalidConfiguration', message }, query.slice(0, 40));
  }
});

t.test('queries that pass, joined by commas, come apart into the same queries', async (t) => {
  const piece = fc.constantFrom('a', 'a', '{a,b}', '(a,b)', ',', '{', '}', '(', ')', "'", '"');
  const text = fc.array(piece, { minLength: 1, maxLength: 4 }).map((pieces) => pieces.join(''));
  let batches = 0;
  const property = fc.property(fc.array(text, { minLength: 10, maxLength: 20 }), (texts) => {
    const passed = texts.filter((query) => accepts(() => checkQuery(query)));
    if (passed.length < 2) return true;
    batches += 1;
    let outermost = passed.join(',');
    while (/\([^(){}]*\)|\{[^(){}]*\}/.test(outermost)) outermost = outermost.replace(/\([^(){}]*\)|\{[^(){}]*\}/, '');
    return outermost.split(',').length === passed.length;
  });
  fc.assert(property, SEEDED);
  t.ok(batches > 100);
});

t.test('chunks keep every query, in order, within the limits', async (t) => {
  const queries = fc.array(
    fc.integer({ min: 1, max: 2300 }).map((length) => '{'.repeat(length % 3 === 0 ? length : 1)),
    { maxLength: 100, size: 'max' },
  );
  const fits = (chunk: string[]) =>
    chunk.length <= 35 && chunk.reduce((sum, query) => sum + escapedLength(query), 0) < 7000;
  const property = fc.property(queries, (all) => {
    const chunks = chunkQueries(all);
    return chunks.every(fits) && chunks.flat().join() === all.join();
  });
  t.doesNotThrow(() => fc.assert(property, { ...SEEDED, numRuns: 50 }));
});

t.test('series are matched to queries by index alone', async (t) => {
  const answer = (...series: object[]) => ({ status: 'ok', series });
  const pointlist = [[1000, 4]];
  hasFields(t, readAnswer(answer({ pointlist }), 1), [{ value: 4 }], 'one query needs no index');
  hasFields(t, readAnswer(answer({ pointlist, query_index: 1 }), 2), [{ kind: 'empty' }, { value: 4 }]);
  for (const query_index of [undefined, 2, -1, 0.5, '0', 'length']) {
    throwsWith(t, () => readAnswer(answer({ pointlist, query_index }), 2), { reason: 'QueryRejected' });
  }
  hasFields(t, readAnswer(answer({ pointlist: [[1000, '4']] }), 1), [{ reason: 'BadResponse' }]);
  throwsWith(
    t,
    () => readAnswer({ data: [] }, 1),
    { reason: 'BadResponse' },
    "another service's JSON is not empty data",
  );
});

t.test('fuzz: nothing but a MetricError is thrown', async (t) => {
  const series = fc.record({ query_index: fc.oneof(fc.nat(2), fc.jsonValue()), pointlist: fc.jsonValue() });
  const answer = fc.oneof(fc.jsonValue(), fc.record({ status: fc.constant('ok'), series: fc.array(series) }));
  const property = fc.property(answer, fc.string({ unit: 'binary' }), (json, text) => {
    accepts(() => readAnswer(json, 2));
    accepts(() => checkQuery(text));
    accepts(() => referencedName(`datadogmetric@${text}`, 'shop'));
  });
  t.doesNotThrow(() => fc.assert(property, SEEDED));
});
