import t from 'tap';
import { readAnswer } from '../../../../src/integrations/datadog/source/series.ts';

function read(...values: (number | null)[]) {
  const pointlist = values.map((value, index) => [index * 30_000, value]);
  return readAnswer({ status: 'ok', series: [{ pointlist }] }, 1);
}

t.test('a lone point in the newest bucket cannot cause a scale-down', async (t) => {
  t.strictSame(read(null, null, 4), [{ kind: 'value', value: 4, sampledAt: 60_000, provisional: true }]);
  t.strictSame(read(null, 4, null), [{ kind: 'value', value: 4, sampledAt: 30_000 }]);
  t.strictSame(read(null, 9, 4), [{ kind: 'value', value: 9, sampledAt: 30_000 }]);
  t.strictSame(read(4), [{ kind: 'value', value: 4, sampledAt: 0 }], 'a rollup as long as the window');
});
