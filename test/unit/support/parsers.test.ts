import fc from 'fast-check';
import t from 'tap';
import { formatMilli, parseMilli } from '../../../src/kube/quantity.ts';
import {
  formatSelector,
  fromLabelSelector,
  matchesSelector,
  parseSelector,
  toLabelSelector,
} from '../../../src/kube/selector.ts';
import { formatDuration, parseDuration } from '../../../src/support/duration.ts';
import { MetricError } from '../../../src/support/errors.ts';
import { fingerprint } from '../../../src/support/fingerprint.ts';
import { parseNumber } from '../../../src/support/numbers.ts';
import { throwsWith } from '../../support/assertions.ts';

const SEEDED = { seed: 20_262, numRuns: 1000 };
const soup = (...pieces: string[]) =>
  fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((parts) => parts.join(''));

t.test('selectors: the whole grammar', async (t) => {
  const selector = parseSelector(' z in ( b,a ), b==1,empty=,k notin (q),!w, e, n>3 ,m<9,x!=y,example.com/p=Q');
  t.equal(formatSelector(selector), '!w,b=1,e,empty=,example.com/p=Q,k notin (q),m<9,n>3,x!=y,z in (a,b)');
  const labels = { z: 'a', b: '1', empty: '', e: '', n: '4', m: '8', 'example.com/p': 'Q' };
  t.ok(matchesSelector(selector, labels));
  for (const change of [{ z: 'c' }, { k: 'q' }, { w: '' }, { n: '3' }, { m: 'x' }, { x: 'y' }, { empty: 'a' }]) {
    t.notOk(matchesSelector(selector, { ...labels, ...change }), JSON.stringify(change));
  }
  t.notOk(matchesSelector(parseSelector('constructor'), {}));
  for (const bad of ['a=b,', ',', 'a in b', 'a in (b', 'a=b=c', '!a=b', 'a>b', '-a', 'a=b c', 'a'.repeat(9000)]) {
    throwsWith(t, () => parseSelector(bad), { reason: 'InvalidConfiguration' }, bad.slice(0, 20));
  }
  throwsWith(t, () => fromLabelSelector({ matchLabels: { a: 'b,c' } }), { message: /invalid value "b,c"/ });
});

t.test('selectors: text and object forms agree, and junk is refused cleanly', async (t) => {
  const word = fc.constantFrom('a', 'B', 'in', 'x.y', 'constructor');
  const expression = fc.oneof(
    fc.record({ key: word, operator: fc.constantFrom('In', 'NotIn'), values: fc.array(word, { minLength: 1 }) }),
    fc.record({ key: word, operator: fc.constantFrom('Exists', 'DoesNotExist') }),
  );
  const objects = fc.record({ matchLabels: fc.dictionary(word, word), matchExpressions: fc.array(expression) });
  const agree = fc.property(objects, (object) => {
    const text = formatSelector(fromLabelSelector(object));
    return formatSelector(fromLabelSelector(toLabelSelector(parseSelector(text)))) === text;
  });
  t.doesNotThrow(() => fc.assert(agree, SEEDED));
  const junk = fc.property(soup('a', ' ', ',', '(', ')', '=', '!', 'in', 'notin', '<', '1', '/', '\n', '"'), (text) => {
    try {
      const canonical = formatSelector(parseSelector(text));
      return formatSelector(parseSelector(canonical)) === canonical;
    } catch (error) {
      return error instanceof MetricError;
    }
  });
  t.doesNotThrow(() => fc.assert(junk, { ...SEEDED, numRuns: 5000 }));
});

t.test('quantities', async (t) => {
  const cases = {
    '1': 1000n,
    ' 350m ': 350n,
    '1.5k': 1_500_000n,
    '2Ki': 2_048_000n,
    '1e3': 1_000_000n,
    '1E': 10n ** 21n,
    '1n': 1n,
    '-.5': -500n,
  };
  for (const [text, milli] of Object.entries(cases)) t.equal(parseMilli(text), milli, text);
  for (const bad of ['', '.', 'k', '1K', '1 k', 'NaN', '1e99999']) t.equal(parseMilli(bad), undefined, bad);
  t.doesNotThrow(() =>
    fc.assert(
      fc.property(fc.bigInt(), (milli) => parseMilli(formatMilli(milli)) === milli),
      SEEDED,
    ),
  );
  const junk = soup('1', '.', 'e', 'E', '-', 'm', 'Ki', '999', ' ');
  t.doesNotThrow(() =>
    fc.assert(
      fc.property(junk, (text) => ['bigint', 'undefined'].includes(typeof parseMilli(text))),
      SEEDED,
    ),
  );
});

t.test('durations', async (t) => {
  t.strictSame(
    ['90s', '1m30s', ' 1M 30S\r', '1.5h', '0', '250ms'].map(parseDuration),
    [90_000, 90_000, 90_000, 5_400_000, 0, 250],
  );
  for (const bad of ['', '30', '-1s', '1d', 's', '1s2']) t.equal(parseDuration(bad), undefined, bad);
  t.doesNotThrow(() =>
    fc.assert(
      fc.property(fc.nat(1e7), (s) => parseDuration(formatDuration(s * 1000)) === s * 1000),
      SEEDED,
    ),
  );
  const junk = soup('1', '.', 'm', 's', 'h', '-', ' ', 'µ');
  t.doesNotThrow(() =>
    fc.assert(
      fc.property(junk, (text) => (parseDuration(text) ?? 0) >= 0),
      SEEDED,
    ),
  );
});

t.test("numbers avoid JavaScript's traps", async (t) => {
  t.strictSame(['', ' ', 'null', '0x10', '1,5', '1_0'].map(parseNumber), Array(6).fill(undefined));
  t.strictSame(['+Inf', '-inf', ' 1e3 ', '.5'].map(parseNumber), [Infinity, -Infinity, 1000, 0.5]);
  t.doesNotThrow(() =>
    fc.assert(
      fc.property(fc.double(), (n) => Object.is(parseNumber(String(n)), n + 0)),
      SEEDED,
    ),
  );
});

t.test('fingerprints ignore key order and nothing else', async (t) => {
  t.equal(fingerprint({ a: 1, b: { c: 2, d: 3 } }), fingerprint({ b: { d: 3, c: 2 }, a: 1 }));
  t.not(fingerprint(JSON.parse('{"__proto__": 1}')), fingerprint({}));
});
