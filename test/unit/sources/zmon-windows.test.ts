import t from 'tap';
import { createZmonCollector } from '../../../src/sources/zmon/collector.ts';
import { systemClock } from '../../../src/support/clock.ts';
import { collect, failure, testBackend, testServices } from '../../support/services.ts';
import { everyMinute, type Row, startZmon } from '../../support/stand-ins/zmon.ts';

const MINUTE = 60_000;
// A bucket of ten minutes that is aligned to midnight has only just begun.
const NOW = Date.parse('2026-03-02T12:00:30Z');
const now = () => NOW;

for (const dialect of ['zmon', 'kairosdb'] as const) {
  t.test(`as ${dialect} answers`, async (t) => {
    let rows: Row[] = [];
    const server = await startZmon(t, 'secret', () => rows, { dialect, now });
    const zmon = createZmonCollector({ ...testServices(t), clock: { ...systemClock, now } });
    const defaults = { zmon: testBackend(server.url, { auth: { type: 'bearer', token: 'secret' } }) };
    const read = (config: object) => collect(zmon, { checkId: 1, ...config }, { defaults });
    const reading = (value: number, sampledAt = NOW) => ({ kind: 'value', value, sampledAt });

    t.test('the aggregators cover the whole window', async (t) => {
      rows = [everyMinute([500, 90, 8, 7, 6, 5, 4, 3, 2, 1, 1, 1], 'a', NOW)];
      t.strictSame(await read({ aggregators: ['max'] }), reading(90));
      t.strictSame(await read({ aggregators: ['count'] }), reading(11));
      t.strictSame(await read({ aggregators: ['diff', 'min'] }), reading(-82));
      rows = [everyMinute([10, 20, 30], 'a', NOW + 5)];
      t.strictSame(await read({ aggregators: ['sum'] }), reading(60), 'with a point that arrives during the query');
    });

    t.test('diff after an aggregator that leaves one point is refused, not taken for an empty window', async (t) => {
      rows = [everyMinute([1, 2, 3], 'a', NOW)];
      for (const aggregators of [
        ['avg', 'diff'],
        ['diff', 'max', 'diff'],
      ]) {
        const { reason, fix } = await failure(read({ aggregators }));
        t.strictSame([reason, fix], ['InvalidConfiguration', 'put diff first, as in diff,avg']);
      }
      t.strictSame(await read({ aggregators: ['diff', 'diff', 'sum'] }), reading(0));
    });

    t.test("a result's age counts from when the next one was due", async (t) => {
      rows = [everyMinute([1, 2, 3], 'a', NOW - 9.5 * MINUTE)];
      t.strictSame(await read({}), reading(3, NOW - 8.5 * MINUTE), 'a dead check');
      t.strictSame(await read({ aggregators: ['avg'] }), reading(3, NOW - 8.5 * MINUTE));
      rows.push(everyMinute([4, 4], 'b', NOW));
      t.strictSame(await read({ aggregator: 'sum' }), reading(7, NOW - 8.5 * MINUTE), 'a dead key beside a live one');
      rows = [everyMinute([1, 2], 'gone', NOW - 15 * MINUTE), everyMinute([4, 4], 'b', NOW)];
      t.strictSame(await read({}), reading(4), 'a key that has left the window');
      rows = [{ points: [14, 9, 4].map((minutes) => [NOW - minutes * MINUTE, minutes]) }];
      t.strictSame(await read({ duration: '5m' }), reading(4), 'a live check that runs every five minutes');
    });

    t.test('a window that the limit cuts short is an error', async (t) => {
      const row = (key: string, length: number): Row => ({
        key,
        points: Array.from({ length }, (_, index) => [NOW - index * 10, 1]),
      });
      rows = [row('a', 6000), row('a', 6000)];
      t.equal((await failure(read({}))).reason, 'LimitExceeded');
      rows = [row('a', 6000), row('b', 9999)];
      t.strictSame(await read({ aggregators: ['sum'], aggregator: 'sum' }), reading(15_999), 'the limit is per key');
    });

    t.test('keys are never mixed', async (t) => {
      rows = [everyMinute([10, 10], 'sessions', NOW), everyMinute([900, 900], 'latency', NOW)];
      t.match((await failure(read({ aggregators: ['avg'] }))).message, /2 ZMON keys/);
      t.strictSame(await read({ aggregator: 'min' }), reading(10));
    });
  });
}
