import t from 'tap';
import { createKafkaCollector } from '../../../src/sources/kafka/collector.ts';
import { collecting } from '../../support/queues/collecting.ts';
import { startKafka } from '../../support/queues/kafka.ts';
import { testBackend } from '../../support/services.ts';

// A broker answers for offsets that have expired exactly as for offsets that were never committed.
t.test('an error about a missing offset names expiry', async (t) => {
  const cluster = await startKafka(t, 1);
  await cluster.createTopic('orders', [4, 6]);
  const source = collecting(t, createKafkaCollector, testBackend(`kafka://${cluster.addresses[0]}`));
  const config = { group: 'idle', topic: 'orders' };
  const expiry = /^QueryRejected: .*expired.*offsets\.retention\.minutes.*set uncommitted to earliest or latest/;
  t.match(await source.error(config), expiry);
  t.match(await source.error({ ...config, uncommitted: 'error' }), expiry);
  t.equal(await source.value({ ...config, uncommitted: 'earliest' }), 10, 'the advice works');
});
