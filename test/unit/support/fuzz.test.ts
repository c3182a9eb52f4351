// For each small parser that has no file of its own: what is written is read back, and noise is refused cleanly.
import { isDeepStrictEqual as same } from 'node:util';
import fc from 'fast-check';
import t, { type Test } from 'tap';
import { identityHeaders, proxiedUser } from '../../../src/api/auth/proxy-headers.ts';
import { coerce } from '../../../src/collectors/coerce.ts';
import { decodeText } from '../../../src/commands/input/text.ts';
import { parseSmoothing } from '../../../src/definitions/options.ts';
import { referencedName } from '../../../src/integrations/datadog/step.ts';
import { toV2 } from '../../../src/kube/hpa.ts';
import { retryAfterMs } from '../../../src/net/failures.ts';
import { compileExpression, createEnvironment } from '../../../src/sources/formula/expression.ts';
import { parseDate, parseTimeOfDay, parseWeekdays } from '../../../src/sources/schedule/calendar.ts';
import { formatDuration } from '../../../src/support/duration.ts';
import { MetricError } from '../../../src/support/errors.ts';
import { Flags, UsageError } from '../../../src/support/flags.ts';
import { parseBoolean, parseNumber } from '../../../src/support/numbers.ts';
import { proxyChooser } from '../../../src/support/proxy.ts';

const soup = (...pieces: string[]) => fc.string({ unit: fc.constantFrom(...pieces), maxLength: 8 });
const word = fc.stringMatching(/^[a-z][a-z0-9]{0,6}$/);

/** `check` must hold, or throw an error that `isRefusal` accepts. */
function holds<T>(
  t: Test,
  inputs: fc.Arbitrary<T>,
  check: (input: T) => boolean,
  isRefusal = (_error: unknown) => false,
) {
  const property = fc.property(inputs, (input) => {
    try {
      return check(input);
    } catch (error) {
      if (isRefusal(error)) return true;
      throw error;
    }
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 9, numRuns: 500 }));
}

const isMetricError = (error: unknown) => error instanceof MetricError;

t.test('numbers and booleans', async (t) => {
  const noise = soup('1', '0', '.', 'e', '-', '+', 'x', '_', ' ', 'inf', 'nan', 't', 'on');
  holds(t, noise, (text) => !Number.isFinite(parseNumber(text)) || parseNumber(text) === Number.parseFloat(text));
  holds(
    t,
    fc.tuple(fc.boolean(), soup(' ', '\r', '\n')),
    ([is, pad]) => parseBoolean(`${pad}${is}`.toUpperCase()) === is,
  );
  holds(t, noise, (text) => parseBoolean(text) === undefined || /^(t|on|1|0)$/.test(text.trim()));
});

t.test('smoothing', async (t) => {
  const written = fc.tuple(
    fc.constantFrom('avg', 'max'),
    fc.integer({ min: 1, max: 3600 }),
    fc.constantFrom(' ', ':', ' over '),
  );
  holds(t, written, ([kind, seconds, gap]) =>
    same(parseSmoothing(kind + gap + formatDuration(seconds * 1000)), { kind, windowMs: seconds * 1000 }),
  );
  const noise = soup('avg', 'max', ' ', '(', ')', '2', 'm', 'h', '-', 'over');
  holds(t, noise, (text) => parseSmoothing(text).windowMs > 0, isMetricError);
});

t.test('times of day, dates and weekdays', async (t) => {
  holds(t, fc.nat(1439), (minute) => {
    const [hour, rest] = [Math.floor(minute / 60), String(minute % 60).padStart(2, '0')];
    const spellings = [`${hour}:${rest}`, `${hour % 12 || 12}:${rest} ${hour < 12 ? 'AM' : 'pm'}`];
    return spellings.every((text) => parseTimeOfDay(text, 'it') === minute);
  });
  holds(t, fc.nat(50_000), (day) => parseDate(new Date(day * 86_400_000).toISOString().slice(0, 10), 'it') === day);
  const noise = soup('1', '24', '2027', '02', '30', ':', '-', 'pm', ' ', 'mon', 'su');
  holds(t, noise, (text) => parseTimeOfDay(text, 'it') <= 1440, isMetricError);
  holds(t, noise, (text) => Number.isInteger(parseDate(text, 'it')), isMetricError);
  holds(t, noise, (text) => parseWeekdays(text, 'it').every((day) => day >= 0 && day < 7), isMetricError);
});

t.test('a formula computes what JavaScript does', async (t) => {
  const environment = createEnvironment();
  const operators = {
    '+': (a, b) => a + b,
    '-': (a, b) => a - b,
    '*': (a, b) => a * b,
    '/': (a, b) => a / b,
  } satisfies Record<string, (a: number, b: number) => number>;
  const leaf = fc.oneof(
    fc.nat(5000).map((n) => ({ text: `${n / 8}`, value: n / 8 })),
    fc.constant({ text: 'x', value: 2.5 }),
  );
  const { term } = fc.letrec<{ term: { text: string; value: number } }>((tie) => ({
    term: fc.oneof(
      { maxDepth: 4 },
      leaf,
      fc
        .tuple(tie('term'), fc.constantFrom(...Object.entries(operators)), tie('term'))
        .map(([a, [sign, apply], b]) => ({
          text: `(${a.text}${sign}${b.text})`,
          value: apply(a.value, b.value),
        })),
    ),
  }));
  holds(t, term, ({ text, value }) => Object.is(compileExpression(environment, text, ['x']).evaluate([2.5]), value));
});

t.test('annotation text takes the types of its schema', async (t) => {
  const shape = {
    type: 'object',
    properties: { maxAge: { type: 'number' }, names: { type: 'array', items: { type: 'string' } } },
  };
  holds(t, fc.tuple(fc.integer(), fc.array(word)), ([maxAge, names]) =>
    same(coerce({ 'Max-Age': ` ${maxAge}\r\n`, names: names.join(' , ') }, shape), { maxAge, names }),
  );
  const noise = soup('{', '}', '[', ']', ':', ' ', ',', '&a ', '*a', 'names', '__proto__', '- ', '\n', '1');
  holds(t, noise, (text) => {
    const value = coerce(text, shape);
    return value?.constructor !== Object || Object.getPrototypeOf(value) === Object.prototype;
  });
});

t.test('datadogmetric@ references', async (t) => {
  holds(t, fc.tuple(word, word), ([namespace, name]) =>
    [name, `${namespace}:${name}`].every((text) => referencedName(`DatadogMetric@${text}`, namespace) === name),
  );
  const staysHome = (text: string) =>
    [text, text.replace(/^shop:/, '')].includes(referencedName(`datadogmetric@${text}`, 'shop') ?? '?');
  holds(t, soup('shop', 'other', ':', '@', '-', '.', '/', '\n', 'a'), staysHome, isMetricError);
});

t.test('old autoscalers', async (t) => {
  holds(t, fc.tuple(word, fc.nat()), ([metricName, target]) => {
    const metrics = [{ type: 'External', external: { metricName, targetAverageValue: `${target}` } }];
    const annotations = { 'autoscaling.alpha.kubernetes.io/metrics': JSON.stringify(metrics) };
    const external = { metric: { name: metricName }, target: { type: 'AverageValue', averageValue: `${target}` } };
    return [
      { apiVersion: 'autoscaling/v1', metadata: { annotations } },
      { apiVersion: 'autoscaling/v2beta1', spec: { metrics } },
    ].every((old) => same(toV2(old).spec.metrics, [{ type: 'External', external }]));
  });
  const key = fc.constantFrom('type', 'external', 'object', 'metricName', 'targetValue', '__proto__');
  const junk = fc.anything({ key, values: [fc.constantFrom('External', 'Object', 1, null)] });
  const version = fc.constantFrom('autoscaling/v1', 'autoscaling/v2beta1');
  holds(t, fc.tuple(version, fc.array(junk), junk), ([apiVersion, metrics, other]) => {
    const carried = (name: string, value: unknown) => [
      `autoscaling.alpha.kubernetes.io/${name}`,
      JSON.stringify(value),
    ];
    const annotations = Object.fromEntries([carried('metrics', metrics), carried('behavior', other)]);
    return Array.isArray(
      toV2({ apiVersion, metadata: { annotations }, spec: { metrics }, status: other }).spec.metrics,
    );
  });
});

t.test("the front proxy's headers", async (t) => {
  const names = { username: ['x-remote-user'], uid: [], group: ['x-remote-group'], extraPrefixes: ['x-remote-extra-'] };
  const text = fc.string({ unit: 'grapheme', minLength: 1 });
  const sent = (value: string) => Buffer.from(value).toString('latin1');
  holds(t, fc.tuple(text, fc.array(text)), ([username, groups]) => {
    const raw = ['X-Remote-User', sent(username), ...groups.flatMap((group) => ['x-remote-group', sent(group)])];
    return same(proxiedUser(raw, names), { username, uid: undefined, groups, extra: {} });
  });
  // Callers are cached by the short list, so it must leave out nothing that names one.
  const header = fc.constantFrom(
    'X-Remote-User',
    'x-remote-group',
    'x-remote-extra-%zz',
    'x-remote-extra-__proto__',
    'a',
    '',
  );
  holds(t, fc.array(header), (raw) => same(proxiedUser(identityHeaders(raw, names), names), proxiedUser(raw, names)));
});

t.test('Retry-After and NO_PROXY', async (t) => {
  holds(t, fc.nat(3600), (seconds) => retryAfterMs({ 'retry-after': ` ${seconds}` }) === seconds * 1000);
  const noise = soup('1', '99999', '.', '-', ':', '/', ',', ' ', '*', '[', ']', '::', 'Jan', 'example');
  holds(t, fc.tuple(noise, noise), ([text, date]) => {
    const waitMs = retryAfterMs({ 'retry-after': text, date }) ?? 0;
    return waitMs >= 0 && waitMs <= 3_600_000;
  });
  const proxyOf = (exemptions: string, host: string) =>
    proxyChooser({ HTTP_PROXY: 'proxy.example', NO_PROXY: exemptions })(new URL(`http://${host}`))?.hostname;
  holds(
    t,
    fc.tuple(noise, word),
    ([others, name]) => proxyOf(`${others},${name}.test`, `a.${name}.test`) === undefined,
  );
  holds(t, noise, (text) => text.includes('*') || proxyOf(text, 'source.test') === 'proxy.example');
});

t.test('flags', async (t) => {
  const known = [
    { name: 'name', short: 'n', value: 'TEXT', help: '' },
    { name: 'on', help: '' },
  ];
  const value = fc.string({ minLength: 1 }).filter((text) => text === text.trim() && !text.startsWith('--'));
  holds(t, value, (text) =>
    [[`--name=${text}`], ['--name', text]].every((args) => new Flags(known, args).text('name') === text),
  );
  const args = fc.array(soup('-', '--', 'name', 'n', 'on', '=', ' ', '__proto__'), { maxLength: 4 });
  holds(
    t,
    args,
    (list) => typeof new Flags(known, list).boolean('on') === 'boolean',
    (error) => error instanceof UsageError,
  );
});

t.test('text encodings', async (t) => {
  holds(t, fc.array(soup('a', 'é', '€', '語', '🌊', ' '), { minLength: 1 }), (lines) => {
    const text = `\ufeff${lines.join('\r\n')}`;
    const encoded = [Buffer.from(text), Buffer.from(text, 'utf16le'), Buffer.from(text, 'utf16le').swap16()];
    return encoded.every((bytes) => decodeText(bytes) === lines.join('\n'));
  });
  holds(
    t,
    fc.uint8Array(),
    (bytes) => !/[\r\0]/.test(decodeText(Buffer.from(bytes))),
    (error) => /save it as/.test(String(error)),
  );
});
