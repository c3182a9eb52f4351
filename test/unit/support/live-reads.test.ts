import t from 'tap';
import { LiveReads, MAX_IN_FLIGHT, RETRY_WAIT_MS } from '../../../src/support/live-reads.ts';
import { hasFields } from '../../support/assertions.ts';
import { fakeClock } from '../../support/fake-clock.ts';

const DEADLINE_MS = 2000;

function setUp(isHung: (key: string) => boolean) {
  const clock = fakeClock();
  const reads = new LiveReads<string>({ clock, source: 'the source', deadlineMs: DEADLINE_MS, fix: 'mend it' });
  const calls: AbortSignal[] = [];
  const read = (key: string) =>
    reads
      .run(key, (signal) => {
        calls.push(signal);
        return isHung(key) ? new Promise(() => {}) : Promise.resolve('value');
      })
      .catch((error) => error.reason);

  /** Five workers go through the keys, as the HPA controller does. */
  async function round(keys: string[]) {
    const [queue, startedAt] = [[...keys], clock.monotonic()];
    const results = new Map<string, string>();
    let endedAt: number | undefined;
    const work = async () => {
      for (let key = queue.shift(); key; key = queue.shift()) results.set(key, await read(key));
    };
    Promise.all(Array.from({ length: 5 }, work)).then(() => (endedAt = clock.monotonic()));
    await clock.advance(60_000);
    return { results, tookMs: (endedAt ?? Number.POSITIVE_INFINITY) - startedAt };
  }
  return { clock, calls, read, round };
}

const keys = (prefix: string, count: number) => Array.from({ length: count }, (_, index) => `${prefix}${index}`);

t.test('equal reads share a call, which is aborted at the deadline', async (t) => {
  const { clock, calls, read } = setUp(() => true);
  const both = Promise.all([read('a'), read('a')]);
  await clock.advance(DEADLINE_MS);
  t.strictSame(await both, ['SourceTimeout', 'SourceTimeout']);
  hasFields(t, calls, [{ aborted: true }]);
});

t.test('a source that hangs on a thousand metrics costs two deadlines a round, and recovers at once', async (t) => {
  let hung = true;
  const { round } = setUp(() => hung);
  t.ok((await round(keys('m', 1000))).tookMs <= 2 * DEADLINE_MS);
  t.ok((await round(keys('m', 1000))).tookMs <= DEADLINE_MS);
  hung = false;
  await round(['m999']);
  const { results } = await round(keys('m', 1000).slice(100));
  t.strictSame(new Set(results.values()), new Set(['value']));
});

t.test('once twenty hung metrics are known, they neither delay nor fail the healthy ones', async (t) => {
  const { round } = setUp((key) => key.startsWith('hung'));
  const all = keys('', 20).flatMap((index) => [`hung${index}`, `fine${index}`]);
  for (let count = 0; count < 3; count++) await round(all);
  const { results, tookMs } = await round(all);
  t.ok(tookMs <= RETRY_WAIT_MS);
  t.strictSame(new Set(keys('fine', 20).map((key) => results.get(key))), new Set(['value']));
});

t.test('the reads under way are bounded', async (t) => {
  const { read, calls } = setUp(() => true);
  for (const key of keys('m', MAX_IN_FLIGHT)) read(key);
  t.equal(await read('one more'), 'LimitExceeded');
  t.equal(calls.length, MAX_IN_FLIGHT);
});
