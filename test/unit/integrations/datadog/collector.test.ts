import t, { type Test } from 'tap';
import { createDatadogCollector, type DatadogSettings } from '../../../../src/integrations/datadog/source/collector.ts';
import { MetricError } from '../../../../src/support/errors.ts';
import { hasFields } from '../../../support/assertions.ts';
import { eventually } from '../../../support/eventually.ts';
import { fakeClock } from '../../../support/fake-clock.ts';
import { collect, failure, plan, testBackend, testServices } from '../../../support/services.ts';
import { type DatadogOptions, startDatadog } from '../../../support/stand-ins/datadog.ts';

const queryOf = (index: number | string) => `avg:queue.depth{name:q${index},env:prod}`;
const range = (count: number) => Array.from({ length: count }, (_, index) => index);

async function setUp(t: Test, options: DatadogOptions = {}, settings: Partial<DatadogSettings> = {}) {
  const clock = fakeClock();
  const primary = await startDatadog(t, { clock, ...options });
  const backend = testBackend(primary.url, { name: 'Datadog', owner: 'operator', headers: primary.headers });
  // The client's own timers stay real, so that only the collector's are driven by the test.
  const collector = createDatadogCollector(
    { ...testServices(t), clock },
    {
      variables: new Map(),
      maxAgeMs: 120_000,
      minWindowMs: 300_000,
      ...settings,
      endpoints: [backend, ...(settings.endpoints ?? [])],
    },
  );
  const defaults = { datadog: backend };
  for (const index of range(40)) primary.set(queryOf(index), [index, 0]);

  /** Each query's value, or the reason that it has none. */
  async function ask(queries: string[]) {
    const requests = queries.map((query) => plan(collector, { query }, { defaults }).request);
    const signal = new AbortController().signal;
    const outcomes = await collector.collectMany!(requests, { backend, signal }).catch((error: MetricError) =>
      queries.map(() => error),
    );
    return outcomes.map((one) =>
      one instanceof MetricError ? one.reason : one.kind === 'value' ? one.value : one.kind,
    );
  }
  return { clock, primary, collector, defaults, ask };
}

t.test('the choice of point', async (t) => {
  const { clock, primary, collector, defaults, ask } = await setUp(t);
  primary.set('padded{*}', [1, 2, null, 3, null]);
  t.strictSame(await collect(collector, { query: 'padded{*}' }, { defaults }), {
    kind: 'value',
    value: 2,
    sampledAt: clock.now() - 90_000,
  });
  primary.set('lone{*}', [null, 0.35, null]);
  primary.set('nulls{*}', [null, null]);
  primary.set('grouped{*}', { series: [[1], [2]] });
  t.strictSame(await ask(['lone{*}', 'nulls{*}', 'unknown{*}', 'grouped{*}', queryOf(0), queryOf(7)]), [
    0.35,
    'empty',
    'empty',
    'BadResponse',
    0,
    7,
  ]);
  t.equal(primary.calls.length, 2, 'none of these spoils the request');
});

t.test('windows and ages', async (t) => {
  const { clock, primary, collector, defaults } = await setUp(t);
  for (const timeWindow of [undefined, '1m', '20m', '100h']) {
    await collect(collector, { query: queryOf(1), timeWindow }, { defaults });
  }
  t.strictSame(
    primary.calls.map(({ from, to }) => to - from),
    [300, 300, 1200, 86_400],
  );
  t.equal(primary.calls[0]?.to, clock.now() / 1000);
  const planned = (timeWindow: string) => plan(collector, { query: queryOf(1), timeWindow }, { defaults });
  hasFields(t, planned('1m').defaults, { intervalMs: 30_000, maxAgeMs: 150_000 });
  t.equal(planned('1m').batchKey, planned('5m').batchKey);
  t.not(planned('5m').batchKey, planned('6m').batchKey);
});

t.test('requests stay within 35 queries and 7,000 characters, and repeats are sent once', async (t) => {
  const { primary, ask } = await setUp(t);
  t.strictSame(await ask([...range(40), 3].map(queryOf)), [...range(40), 3]);
  t.strictSame(primary.calls.map(({ queries }) => queries.length).sort(), [35, 5]);
  const long = range(3).map((index) => queryOf(String(index).repeat(3000)));
  for (const query of long) primary.set(query, [9]);
  t.strictSame(await ask(long), [9, 9, 9]);
  t.strictSame(
    primary.calls
      .slice(2)
      .map(({ queries }) => queries.length)
      .sort(),
    [1, 2],
  );
});

t.test('a query that Datadog rejects is found, remembered, and tried again alone', async (t) => {
  const { clock, primary, ask } = await setUp(t);
  const queries = range(35).map(queryOf);
  const expected = range(35).map((index) => (index === 20 ? 'QueryRejected' : index));
  primary.set(queryOf(20), 'reject');
  t.strictSame(await ask(queries), expected);
  t.ok(primary.calls.length <= 13, `found in ${primary.calls.length} calls`);

  const sizesOf = async (outcomes: unknown[]) => {
    primary.calls.length = 0;
    t.strictSame(await ask(queries), outcomes);
    return primary.calls.map((call) => call.queries.length).sort();
  };
  t.strictSame(await sizesOf(expected), [34]);
  await clock.advance(60_000);
  primary.set(queryOf(20), [20]);
  t.strictSame(await sizesOf(range(35)), [1, 34]);
  t.strictSame(await sizesOf(range(35)), [35]);
});

t.test('a query that hangs is alone by the third round', async (t) => {
  const { clock, primary, ask } = await setUp(t);
  primary.set(queryOf(0), 'hang');
  const round = async (calls: number) => {
    primary.calls.length = 0;
    const outcomes = ask(range(35).map(queryOf));
    await eventually(
      'only the hung call to be left',
      () => primary.calls.length === calls && clock.pendingTimers() === 1,
    );
    await clock.advance(8000);
    return (await outcomes).filter((outcome) => outcome === 'SourceTimeout').length;
  };
  t.strictSame([await round(1), await round(6), await round(7)], [35, 6, 1]);
});

t.test('a 429 pauses the calls and never splits the batch', async (t) => {
  const { clock, primary, collector, defaults, ask } = await setUp(t);
  const queries = range(10).map(queryOf);
  primary.fail({ status: 429, headers: { 'retry-after': '20' } });
  t.strictSame(new Set(await ask(queries)), new Set(['RateLimited']));
  primary.fail();
  await clock.advance(10_000);
  const error = await failure(collect(collector, { query: queryOf(1) }, { defaults }));
  hasFields(t, error, { reason: 'RateLimited', retryAfterMs: 10_000, message: /rate limited/ });
  await clock.advance(10_000);
  t.strictSame(await ask(queries), range(10));
  t.strictSame(
    primary.calls.map((call) => call.queries.length),
    [10, 10],
  );
});

t.test('a quota that is too small is spread over its period, and never overrun', async (t) => {
  const { clock, primary, ask } = await setUp(t, { quota: { limit: 40, periodSeconds: 3600 } });
  const answeredAt: number[] = [];
  for (let second = 0; second < 3600; second += 30) {
    const outcome = ask([queryOf(1)]);
    await clock.advance(2000);
    if ((await outcome)[0] === 1) answeredAt.push(second);
    await clock.advance(28_000);
  }
  const gaps = [...answeredAt, 3600].slice(1).map((second, index) => second - answeredAt[index]!);
  t.notOk(primary.calls.some(({ status }) => status() === 429));
  t.ok(answeredAt.length >= 38, `${answeredAt.length} of the 40 calls were used`);
  t.ok(Math.max(...gaps) <= 240, `the longest gap is ${Math.max(...gaps)} s; unpaced it would be 2,400`);
});

t.test('an ample quota holds nothing back', async (t) => {
  const { ask } = await setUp(t, { quota: { limit: 1600, periodSeconds: 60 } });
  for (const index of range(20)) t.strictSame(await ask([queryOf(index)]), [index]);
});

t.test('failover', async (t) => {
  const standby = await startDatadog(t, { apiKey: 'second-api', appKey: 'second-app' });
  const endpoints = [testBackend(standby.url, { name: 'standby', owner: 'operator', headers: standby.headers })];
  standby.set(queryOf(1), [100]);

  for (const status of [403, 404, 429, 500]) {
    const { clock, primary, ask } = await setUp(t, {}, { endpoints });
    primary.fail({ status });
    t.strictSame(await ask([queryOf(1), queryOf(2)]), [100, 'empty'], `after ${status}, with the standby's own keys`);
    primary.fail();
    t.strictSame(await ask([queryOf(1)]), [100]);
    t.equal(primary.calls.length, 1, 'the primary is left alone for a while');
    await clock.advance(60_000);
    t.strictSame(await ask([queryOf(1)]), [1]);
  }

  const { clock, primary, collector, ask } = await setUp(t, {}, { endpoints });
  const before = standby.calls.length;
  primary.set('bad{*}', 'reject');
  t.strictSame(await ask(['bad{*}', 'nothing{*}']), ['QueryRejected', 'empty']);
  const own = testBackend(primary.url, { headers: { 'DD-API-KEY': 'wrong' } });
  hasFields(t, await failure(collect(collector, { query: queryOf(1) }, { backend: own })), {
    reason: 'SourceUnauthorized',
  });
  t.equal(standby.calls.length, before, "no failover for a bad query, an empty result or a tenant's backend");

  primary.fail('hang');
  const outcome = ask([queryOf(1)]);
  await clock.advance(8000);
  t.strictSame(await outcome, [100], 'after a hang');
  primary.fail();
  standby.fail({ status: 503 });
  t.strictSame(await ask([queryOf(1)]), [1], 'a skipped endpoint is still the last resort');
});

t.test('templates', async (t) => {
  const variables = new Map([
    ['env_STAGE', 'CANARY'],
    ['env_BROKEN', 'CANARY}'],
    ['tag_kube_cluster_name', 'eu-1'],
  ]);
  const { primary, collector, defaults } = await setUp(t, {}, { variables });
  const query = 'avg:load{env:%%env_STAGE%%,cluster:%%tag_kube_cluster_name%%,ns:${namespace}}';
  primary.set('avg:load{env:CANARY,cluster:eu-1,ns:shop}', [5]);
  hasFields(t, await collect(collector, { query }, { defaults }), { value: 5 });
  t.notMatch(JSON.stringify(plan(collector, { query }, { defaults })), /CANARY/);

  primary.set('avg:load{env:CANARY}', 'reject');
  const calls = primary.calls.length;
  for (const [text, message, backend] of [
    ['avg:load{env:%%env_STAGE%%}', /rejected/],
    ['avg:load{env:%%env_BROKEN%%}', /cannot be parsed/],
    ['avg:load{key:%%env_DD_API_KEY%%}', /%%env_DD_API_KEY%% is not available; .*--datadog-template-env/],
    ['avg:load{%%tag_other%%}', /not available; use/],
    [query, /would send the operator's values/, testBackend(primary.url)],
  ] as const) {
    const error = await failure(collect(collector, { query: text }, { defaults, backend }));
    t.match(error.message, message);
    t.notMatch(error.message, /CANARY/);
  }
  t.equal(primary.calls.length, calls + 1, 'only the first reached Datadog');
});

t.test('a name cannot change the shape of a query, and a backend is needed', async (t) => {
  const { collector, defaults } = await setUp(t);
  const subject = { target: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'a} + avg:b{*' } };
  const query = 'avg:load{app:${target}}';
  hasFields(t, await failure(() => plan(collector, { query }, { defaults, subject })), { message: /cannot fill/ });
  hasFields(t, await failure(() => plan(collector, { query })), { message: /DD_API_KEY/ });
});
