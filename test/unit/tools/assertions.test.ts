import { inspect, isDeepStrictEqual } from 'node:util';
import t, { type Test } from 'tap';
import { ANY_NUMBER, hasFields, rejectsWith, throwsWith } from '../../support/assertions.ts';

/** Gives an assertion's verdict without recording it. */
const judge = { strictSame: (a: unknown, b: unknown) => isDeepStrictEqual(a, b), fail: () => false } as unknown as Test;

t.test('hasFields accepts unnamed fields and wildcards', async (t) => {
  const answer = { kind: 'List', items: [{ value: '42', age: 0.5, note: 'from the cache' }] };
  hasFields(t, answer, { items: [{ value: '42', age: ANY_NUMBER, note: /cache/, error: undefined }] });
});

t.test("hasFields refuses what tap's patterns let through", async (t) => {
  const cases = [
    [{ value: '42000m' }, { value: '42' }],
    [{ value: '' }, { value: 0 }],
    [{ value: '42' }, { value: 42 }],
    [{ value: null }, { value: undefined }],
    [{ items: [{ value: '1' }, { value: '1' }] }, { items: [{ value: '1' }] }],
    [[1], []],
    [[], [undefined]],
    [{ labels: { a: 'b' } }, { labels: {} }],
    [{}, { message: /undefined/ }],
    [{ age: Number.NaN }, { age: ANY_NUMBER }],
    [undefined, { error: undefined }],
  ];
  for (const [actual, pattern] of cases) t.equal(hasFields(judge, actual, pattern), false, inspect({ actual }));
});

t.test('throwsWith and rejectsWith need an error with exactly those fields', async (t) => {
  const refuse = () => {
    throw Object.assign(new Error('it broke'), { code: 401 });
  };
  for (const [action, pattern, verdict] of [
    [refuse, { code: 401, message: /broke/ }, true],
    [refuse, { code: '401' }, false],
    [refuse, { message: 'broke' }, false],
    [() => ({ code: 401 }), { code: 401 }, false],
  ] as const) {
    t.equal(throwsWith(judge, action, pattern), verdict);
    t.equal(await rejectsWith(judge, Promise.try(action), pattern), verdict);
  }
});
