import fc from 'fast-check';
import t from 'tap';
import { createNakadiCollector, readStatistics } from '../../../src/sources/nakadi/collector.ts';
import { createZmonCollector, lastValue, parseKairosAnswer } from '../../../src/sources/zmon/collector.ts';
import { MetricError } from '../../../src/support/errors.ts';
import { hasFields } from '../../support/assertions.ts';
import { collect, failure, listen, testBackend, testServices } from '../../support/services.ts';
import { startNakadi } from '../../support/stand-ins/nakadi.ts';
import { everyMinute, startZmon } from '../../support/stand-ins/zmon.ts';

const services = testServices(t);
const backendAt = (url: string) => testBackend(url, { owner: 'operator', auth: { type: 'bearer', token: 'secret' } });

t.test('ZMON', async (t) => {
  const zmon = createZmonCollector(services);
  const checks: Record<string, unknown[][]> = {
    'zmon.check.1': [[1.005]],
    'zmon.check.2': [[1], [], [4]],
    'zmon.check.3': [[]],
    'zmon.check.4': [[null]],
  };
  const server = await startZmon(t, 'secret', ({ name }) =>
    (checks[name] ?? []).map((values, key) => everyMinute(values, `key${key}`)),
  );
  const read = (config: object) => collect(zmon, config, { defaults: { zmon: backendAt(server.url) } });
  const sent = () =>
    server.requests.map(({ body }) => JSON.parse(body)).findLast(({ metrics }) => metrics[0].aggregators);

  const config = { checkId: 1, key: 'custom.*', tags: { app: 'shop' }, duration: '90m', aggregators: ['avg', 'max'] };
  hasFields(t, await read(config), { kind: 'value', value: 1.005 });
  const sampling = { value: 3, unit: 'hours' };
  t.strictSame(sent(), {
    start_relative: { value: 90, unit: 'minutes' },
    metrics: [
      {
        name: 'zmon.check.1',
        limit: 10_000,
        tags: { app: ['shop'], key: ['custom.*'] },
        group_by: [{ name: 'tag', tags: ['key'] }],
        aggregators: [
          { name: 'avg', sampling, align_sampling: false },
          { name: 'max', sampling, align_sampling: false },
        ],
      },
    ],
  });
  t.equal(server.requests[0]?.headers['x-attribution'], 'kube-metrics-adapter/1');

  hasFields(t, await read({ checkId: 2, aggregator: 'sum' }), { value: 5 });
  t.strictSame(sent().metrics[0].aggregators, [
    { name: 'last', sampling: { value: 20, unit: 'minutes' }, align_sampling: false },
  ]);
  hasFields(t, await failure(read({ checkId: 2 })), { message: /2 ZMON keys/ });
  hasFields(t, await read({ checkId: 3, duration: '1500ms' }), { kind: 'empty' });
  t.strictSame(sent().start_relative, { value: 1500, unit: 'milliseconds' });
  hasFields(t, await failure(read({ checkId: 4 })), { message: /not a number/ });
  hasFields(t, await failure(read({ checkId: 1, duration: '0s' })), { message: /duration is zero/ });
  hasFields(t, await failure(collect(zmon, { checkId: 1 })), { message: /--zmon-kariosdb-endpoint/ });

  t.strictSame(
    zmon.adaptAnnotations?.({ key: 'a.*', 'tag-app': 'shop-*' }, { 'tag-app': 'shop', 'tag-alias': 'eu', key: 'a.b' }),
    { key: 'a.*', tags: { app: 'shop-*', alias: 'eu' } },
    'an annotation beats a label',
  );
});

t.test('Nakadi', async (t) => {
  const nakadi = createNakadiCollector(services);
  const owner = { owning_application: 'shop', event_types: ['a', 'b'], consumer_group: 'main' };
  const partition = (unconsumed_events?: unknown, consumer_lag_seconds?: unknown) => ({
    unconsumed_events,
    consumer_lag_seconds,
  });
  const server = await startNakadi(t, 'secret', [
    { id: 'one', ...owner, partitions: [partition(10, 5), partition(20, 60), partition(0)] },
    { id: 'blank', ...owner, partitions: [] },
    { id: 'other-group', ...owner, consumer_group: 'audit', partitions: [partition(1000, 1000)] },
    { id: 'new', ...owner, partitions: [partition()] },
    { id: 'last-page', ...owner, partitions: [partition(3, 90)] },
    { id: 'no-lag', partitions: [partition(1, 1), partition(500)] },
    { id: 'text', partitions: [partition('7')] },
  ]);
  const read = (metricType: string, config: object, url = server.url) =>
    collect(nakadi, { metricType, ...config }, { defaults: { nakadi: backendAt(url) } });
  const filters = { owningApplication: 'shop', eventTypes: ['a', 'b'], consumerGroup: 'main' };

  t.strictSame(await read('unconsumed-events', { subscriptionId: 'one', ...filters }), { kind: 'value', value: 30 });
  hasFields(t, await read('consumer-lag-seconds', { subscriptionId: 'one' }), { value: 60 });
  hasFields(t, await read('unconsumed-events', filters), { value: 33 }, 'over every page, under a path prefix');
  hasFields(t, await read('consumer-lag-seconds', filters), { value: 90 });
  for (const config of [{ subscriptionId: 'blank' }, { subscriptionId: 'new' }, { ...filters, eventTypes: ['c'] }]) {
    hasFields(t, await read('unconsumed-events', config), { kind: 'empty' });
  }
  for (const [metricType, config, message] of [
    ['consumer-lag-seconds', { subscriptionId: 'no-lag' }, /gave no lag/],
    ['unconsumed-events', { subscriptionId: 'text' }, /not a number/],
    ['unconsumed-events', { subscriptionId: 'gone' }, /404/],
    ['unconsumed-events', { subscriptionId: '../event-types' }, /not an ID/],
    ['unconsumed-events', { owningApplication: 'shop' }, /or all of/],
  ] as const) {
    hasFields(t, await failure(read(metricType, config)), { message });
  }

  const links = { next: { href: `${server.url}/subscriptions?offset=1` } };
  const endless = await listen(t, (_request, response) => response.end(JSON.stringify({ items: [], _links: links })));
  const before = server.requests.length;
  hasFields(t, await failure(read('unconsumed-events', filters, endless.url)), { reason: 'LimitExceeded' });
  t.strictSame(
    [endless.requests.length, server.requests.length],
    [20, before],
    'pages are bounded, and stay on the server',
  );
});

t.test('fuzz: any JSON gives a finite reading or a MetricError', async (t) => {
  const nested = (...keys: string[]): fc.Arbitrary<unknown> =>
    keys.reduceRight<fc.Arbitrary<unknown>>(
      (inner, key) => fc.oneof(fc.jsonValue({ maxDepth: 1 }), fc.record({ [key]: fc.array(inner, { maxLength: 2 }) })),
      fc.oneof(fc.tuple(fc.nat(), fc.nat()), fc.record({ unconsumed_events: fc.jsonValue({ maxDepth: 0 }) })),
    );
  const isClean = (read: () => { kind: string; value?: number }) => {
    try {
      const { kind, value } = read();
      return kind === 'empty' || Number.isFinite(value);
    } catch (error) {
      return error instanceof MetricError;
    }
  };
  const property = fc.property(
    nested('queries', 'results', 'values'),
    nested('items', 'partitions'),
    (kairos, statistics) =>
      isClean(() => ({ kind: 'value', value: Math.max(0, ...parseKairosAnswer(kairos).series.map(lastValue)) })) &&
      isClean(() => readStatistics([statistics], 'unconsumed-events')),
  );
  t.doesNotThrow(() => fc.assert(property, { seed: 7, numRuns: 500 }));
});
