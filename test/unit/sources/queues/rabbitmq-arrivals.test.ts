import t from 'tap';
import { hasUncountedArrivals } from '../../../../src/sources/rabbitmq/arrivals.ts';

/** Values are oldest first here, and newest first in RabbitMQ's answer. */
const figure = (name: string, values: number[]) => ({
  [name]: values.at(-1),
  [`${name}_details`]: { samples: values.toReversed().map((sample) => ({ sample })) },
});
const rising = (step: number) => Array.from({ length: 7 }, (_, index) => index * step);
const uncounted = (lengths: number[], publish: number[], ack: number[], type = 'classic') =>
  hasUncountedArrivals({
    type,
    ...figure('messages', lengths),
    message_stats: { ...figure('publish', publish), ...figure('ack', ack) },
  });

t.test('arrivals are compared with the publishes that were counted', async (t) => {
  t.equal(uncounted(rising(0), rising(500), rising(500)), false, 'all counted');
  t.equal(uncounted(rising(0), rising(100), rising(500)), true, 'a fifth counted, and consumed at once');
  t.equal(uncounted(rising(500), rising(100), rising(0)), true, 'a fifth counted, and piling up');
  t.equal(uncounted(rising(100).toReversed(), rising(0), rising(100)), false, 'a backlog that drains');
  t.equal(uncounted(rising(100).toReversed(), rising(0), rising(500)), true, 'one that drains too slowly');
  t.equal(uncounted([0, 0, 0, 0, 0, 0, 900], rising(10), rising(10)), false, 'a burst that the length shows first');
  t.equal(uncounted(rising(100), rising(100), rising(700), 'stream'), false, 'a stream with many readers');
  t.equal(uncounted([900, 950, 1000, 50, 100, 150, 200], rising(5), rising(0), 'stream'), true, 'a stream that is cut');
});
