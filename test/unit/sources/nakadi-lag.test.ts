import t from 'tap';
import { createNakadiCollector } from '../../../src/sources/nakadi/collector.ts';
import { collect, testBackend, testServices } from '../../support/services.ts';
import { startNakadi } from '../../support/stand-ins/nakadi.ts';

t.test('the time lag is asked for only when it is the metric', async (t) => {
  const partitions = [{ unconsumed_events: 10, consumer_lag_seconds: 5 }];
  const server = await startNakadi(t, 'secret', [{ id: 'one', partitions }]);
  const nakadi = createNakadiCollector(testServices(t));
  const defaults = { nakadi: testBackend(server.url, { auth: { type: 'bearer', token: 'secret' } }) };
  const read = (metricType: string) => collect(nakadi, { metricType, subscriptionId: 'one' }, { defaults });
  t.strictSame(await read('unconsumed-events'), { kind: 'value', value: 10 });
  t.strictSame(await read('consumer-lag-seconds'), { kind: 'value', value: 5 });
  t.strictSame(
    server.requests.map(({ url }) => url),
    ['/nakadi/subscriptions/one/stats', '/nakadi/subscriptions/one/stats?show_time_lag=true'],
  );
});
