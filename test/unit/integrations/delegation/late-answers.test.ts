import t from 'tap';
import type { Answer } from '../../../../src/api/provider.ts';
import {
  LateAnswers,
  MAX_CACHED_CHARACTERS,
  MAX_LATE_AGE_MS,
  MAX_LONG_CALLS,
} from '../../../../src/integrations/delegation/late-answers.ts';
import { MetricError } from '../../../../src/support/errors.ts';
import { untilAborted } from '../../../../src/support/time-limit.ts';
import { fakeClock } from '../../../support/fake-clock.ts';

const DEADLINE_MS = 2000;

function setUp() {
  const clock = fakeClock();
  const late = new LateAnswers({ clock, source: 'KEDA', deadlineMs: DEADLINE_MS, fix: 'mend it' });
  const calls: { resolve(answer: Answer): void; reject(error: Error): void; signal: AbortSignal }[] = [];
  const target = { isUnchanged: true };
  function work(signal: AbortSignal): Promise<Answer> {
    return untilAborted(new Promise<Answer>((resolve, reject) => calls.push({ resolve, reject, signal })), signal);
  }
  const start = (key: string) =>
    late
      .run(key, work, () => async () => target.isUnchanged)
      .then(
        ({ items }) => items.map(({ value }) => value).join(),
        (error) => error.reason,
      );
  async function read(key = 'm'): Promise<string> {
    const outcome = start(key);
    await clock.advance(DEADLINE_MS);
    return outcome;
  }
  async function answer(index: number, value: string, labels = {}): Promise<void> {
    calls[index].resolve({ items: [{ value, timestamp: 1, labels }] });
    await clock.advance(0);
  }
  return { clock, calls, target, start, read, answer };
}

t.test('a late answer finishes in one call, and is served once', async (t) => {
  const { calls, read, answer } = setUp();
  t.strictSame([await read(), await read(), calls.length], ['SourceTimeout', 'SourceTimeout', 1]);
  await answer(0, '50');
  t.strictSame([await read(), await read(), calls.length], ['50', 'SourceTimeout', 2]);
});

t.test('an answer in time is not served again', async (t) => {
  const { start, read, answer } = setUp();
  const first = start('m');
  await answer(0, '50');
  t.strictSame([await first, await read()], ['50', 'SourceTimeout']);
});

t.test('its age counts from the start of the call', async (t) => {
  for (const [ageMs, expected] of [
    [MAX_LATE_AGE_MS, '50'],
    [MAX_LATE_AGE_MS + 1, 'SourceTimeout'],
  ] as const) {
    const { clock, read, answer } = setUp();
    await read();
    await clock.advance(20_000);
    await answer(0, '50');
    await clock.advance(ageMs - clock.monotonic());
    t.equal(await read(), expected);
  }
});

t.test('after a rescale or a late failure, the delegate is asked again', async (t) => {
  const { clock, calls, target, read, answer } = setUp();
  await read();
  await answer(0, '50');
  target.isUnchanged = false;
  t.strictSame([await read(), calls.length], ['SourceTimeout', 2]);
  calls[1].reject(new MetricError('QueryRejected', 'it failed', 'mend it'));
  await clock.advance(0);
  t.strictSame([await read(), calls.length], ['SourceTimeout', 3]);
});

t.test('the calls past their deadline are bounded, end in time, and leave room for healthy metrics', async (t) => {
  const { clock, calls, start, answer } = setUp();
  const running = () => calls.filter(({ signal }) => !signal.aborted).length;
  for (let round = 0; round < 3; round++) {
    for (let index = 0; index < 200; index++) void start(`${round}/${index}`);
    await clock.advance(2 * DEADLINE_MS);
  }
  t.ok(calls.length > MAX_LONG_CALLS);
  t.equal(running(), MAX_LONG_CALLS);
  const healthy = start('healthy');
  await answer(calls.length - 1, '7');
  t.equal(await healthy, '7');
  calls.pop();
  await clock.advance(MAX_LATE_AGE_MS);
  t.strictSame([running(), clock.pendingTimers()], [0, 0]);
});

t.test('the answers that are kept are bounded', async (t) => {
  const { read, answer } = setUp();
  const labels = { large: 'x'.repeat(MAX_CACHED_CHARACTERS / 2) };
  for (const [index, key] of ['old', 'new'].entries()) {
    await read(key);
    await answer(index, '50', labels);
  }
  t.strictSame([await read('old'), await read('new')], ['SourceTimeout', '50']);
});
