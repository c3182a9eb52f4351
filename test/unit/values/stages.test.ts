import fc from 'fast-check';
import t from 'tap';
import { mayScaleDown, replicaDivisor, valueForReplicas } from '../../../src/answering/replica-math.ts';
import { parseMilli } from '../../../src/kube/quantity.ts';
import { ceilingFor, guardValue } from '../../../src/values/guard.ts';
import { shapeValue } from '../../../src/values/shape.ts';
import { Smoother } from '../../../src/values/smoothing.ts';
import { throwsWith } from '../../support/assertions.ts';

const SEEDED = { seed: 20_261, numRuns: 500 };

t.test('numbers become exact quantities', async (t) => {
  const cases = [
    [0, '0'],
    [-0, '0'],
    [42, '42'],
    [0.35, '350m'],
    [1.005, '1005m'],
    [1e-300, '1m'],
    [0.9999, '1'],
    [1e15, '1000000000000000'],
  ] as const;
  for (const [value, quantity] of cases) t.equal(guardValue(value), quantity);
  for (const value of [-1e-9, Number.NaN, Infinity, -Infinity])
    throwsWith(t, () => guardValue(value), { reason: 'InvalidValue' });
});

t.test("no value overflows the controller's arithmetic, or falls below its target by saturating", async (t) => {
  const property = fc.property(
    fc.double({ min: 0, noNaN: true, noDefaultInfinity: true }),
    fc.integer({ min: 1, max: 1e9 }),
    fc.integer({ min: 1, max: 5000 }),
    fc.boolean(),
    (value, targetMilli, count, summed) => {
      const ceiling = ceilingFor([{ targetValue: targetMilli / 1000, pods: count }], count, summed);
      const milli = parseMilli(guardValue(value, ceiling))!;
      const usage = summed ? milli * BigInt(count) : milli;
      const fits = milli * BigInt(count) < 2n ** 63n && Math.ceil((Number(usage) / targetMilli) * count) < 2 ** 31;
      return fits && milli > 0n === value > 0 && (value < 1e12 || usage > BigInt(targetMilli));
    },
  );
  t.doesNotThrow(() => fc.assert(property, SEEDED));
});

t.test('the multiplier comes first, then the bounds, then the activation', async (t) => {
  const none = { multiplier: 1, min: undefined, max: undefined, activation: undefined };
  t.equal(shapeValue(4, { ...none, multiplier: 10, max: 25 }), 25);
  t.equal(shapeValue(-4, { ...none, min: 0 }), 0);
  t.equal(shapeValue(4, { ...none, activation: 5 }), 0);
  t.equal(shapeValue(5, { ...none, activation: 5 }), 5);
  t.equal(shapeValue(-4, { ...none, activation: 5 }), -4, 'activation hides no negative value');
  t.equal(shapeValue(Infinity, { ...none, max: 5 }), Infinity);
  t.equal(shapeValue(1e308, { ...none, multiplier: 10 }), Number.MAX_VALUE);
});

t.test('smoothing averages or takes the maximum, and knows when its window is covered', async (t) => {
  const run = (kind: 'avg' | 'max') => {
    const smoother = new Smoother({ kind, windowMs: 3000 });
    return [9, 3, 3, 0].map((value, second) => smoother.add(second * 1000, value));
  };
  t.strictSame(
    run('avg').map(({ value }) => value),
    [9, 6, 5, 2],
  );
  t.strictSame(
    run('max').map(({ value }) => value),
    [9, 9, 9, 3],
  );
  t.strictSame(
    run('max').map(({ covered }) => covered),
    [false, false, false, true],
  );
  const interrupted = new Smoother({ kind: 'max', windowMs: 3000 });
  interrupted.add(0, 9);
  interrupted.miss(2500);
  t.strictSame(interrupted.add(3500, 1), { value: 1, covered: false });
});

const pods = (ready: number, pending = 0): any[] => [
  ...Array.from({ length: ready }, () => ({ live: true, pending: false, readySince: 1 })),
  ...Array.from({ length: pending }, () => ({ live: true, pending: true })),
];
const state = (ready: number, pending = 0): any => ({
  pods: pods(ready, pending),
  scale: { specReplicas: ready + pending, statusReplicas: ready + pending },
});
const reader = (type: string, targetType: string, targetValue: number): any => ({
  subject: { type, targetType },
  targetValue,
  autoscaler: { minReplicas: 1 },
});

t.test("a fallback value gives exactly its replicas under the controller's arithmetic", async (t) => {
  const count = (max: number) => fc.integer({ min: 1, max });
  const property = fc.property(count(200), count(50), fc.nat(20), count(10_000), (wanted, ready, pending, target) => {
    const milliOf = (type: string, targetType: string) =>
      Number(
        parseMilli(
          guardValue(valueForReplicas(wanted, reader(type, targetType, target), state(ready, pending))!.value),
        ),
      );
    const total = ready + pending;
    return [
      milliOf('External', 'AverageValue') / (target * 1000),
      (milliOf('External', 'Value') / (target * 1000)) * ready,
      (Math.floor((milliOf('Pods', 'AverageValue') * ready) / total) / (target * 1000)) * total,
    ].every((replicas) => Math.ceil(replicas) === wanted);
  });
  t.doesNotThrow(() => fc.assert(property, SEEDED));
  t.equal(
    valueForReplicas(5, reader('External', 'Value', 10), state(0, 2)),
    undefined,
    'with no ready pod, any value scales down',
  );
});

t.test('per-replica divides by what the controller multiplies by', async (t) => {
  t.strictSame([state(15, 10), state(0, 4), state(0)].map(replicaDivisor), [15, 4, 1]);
});

t.test('which values may scale down', async (t) => {
  t.strictSame(
    [30, 31].map((value) => mayScaleDown([value], reader('External', 'AverageValue', 10), state(4))),
    [true, false],
  );
  t.strictSame(
    [7, 10].map((value) => mayScaleDown([value], reader('External', 'Value', 10), state(4))),
    [true, false],
  );
  t.strictSame(
    [
      [5, 5],
      [5, 6],
    ].map((values) => mayScaleDown(values, reader('Pods', 'AverageValue', 10), state(4))),
    [true, false],
  );
  t.notOk(mayScaleDown([0], reader('External', 'Value', 10), state(1)), 'not from minReplicas');
});
