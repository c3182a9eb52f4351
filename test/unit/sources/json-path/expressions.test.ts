import fc from 'fast-check';
import { type JSONValue, query as standardQuery } from 'json-p3';
import t from 'tap';
import { extractNumber } from '../../../../src/sources/json-path/extract.ts';
import { FUNCTIONS } from '../../../../src/sources/json-path/functions.ts';
import { OPERATORS } from '../../../../src/sources/json-path/operators.ts';
import { compileExpression, compilePath } from '../../../../src/sources/json-path/parser.ts';
import { Evaluation } from '../../../../src/sources/json-path/values.ts';
import { MetricError } from '../../../../src/support/errors.ts';
import { throwsWith } from '../../../support/assertions.ts';

const DOCUMENT = {
  'some-metric': { value: 7 },
  'active processes': 3,
  'total processes': 8,
  quoted: { a: '12', b: ' 3 ' },
  list: [10, 20, 30, 40],
  byCode: { 200: 5, length: 9 },
  queues: [
    { name: 'orders', depth: 4, up: true, tags: ['a'] },
    { name: 'orders-dead', depth: '6', up: false, tags: [] },
    { name: 'mail', depth: 1, nested: { depth: 2 } },
  ],
  limit: 3,
  nothing: null,
};

const select = (path: string, document: unknown = DOCUMENT) => compilePath(path)(new Evaluation(document));
const evaluate = (text: string, document: unknown = DOCUMENT) => compileExpression(text)(new Evaluation(document))[0];

t.test('paths', async (t) => {
  const cases: [string, unknown[]][] = [
    [' $.some-metric.value\r\n', [7]],
    ['$.active processes', [3]],
    [`$['active processes', "total processes"]`, [3, 8]],
    ['@.limit', [3]],
    ['$[limit]', [3]],
    ["$.['limit']", [3]],
    ['$.list.length', [4]],
    ['$.byCode.length', [9]],
    ['$.byCode[200]', [5]],
    ['$.list.1', [20]],
    ['$.list[-1,0]', [40, 10]],
    ['$.list[1:]', [20, 30, 40]],
    ['$.list[::-2]', [40, 20]],
    ['$.list[(@.length-1)]', [40]],
    ['$.list[(@.length - 2):(@.length)]', [30, 40]],
    ["$[('li' + 'mit')]", [3]],
    ['$.list.*', [10, 20, 30, 40]],
    ['$..depth', [4, '6', 1, 2]],
    ["$.queues[?(@.name == 'orders')].depth", [4]],
    ["$.queues[?@.name == 'orders'].depth", [4]],
    ["$.queues[?(@.name =~ '^or\\w+')].depth", [4, '6']],
    ['$.queues[?(@.up)].depth', [4]],
    ['$.queues[?(!@.up)].depth', ['6', 1]],
    ['$.queues[?(@.up != true)].depth', ['6']],
    ['$.queues[?(@.tags)].depth', [4]],
    ['$.queues[?(@.depth * 2 > $.limit + 1 && not(@.up))].name', ['orders-dead']],
    ["$.quoted[?(key(@) == 'a')]", ['12']],
    ['$.constructor', []],
    ['$.__proto__', []],
    ['$.queues[0].name.length', []],
  ];
  for (const [path, expected] of cases) t.strictSame(select(path), expected, path.trim());
  t.strictSame(select('$.__proto__', JSON.parse('{"__proto__": 4}')), [4]);
});

t.test('operators, constants and functions', async (t) => {
  const cases: [string, unknown][] = [
    ["ceil($['active processes'] / $['total processes'] * 100)", 38],
    ['2 ** 3 ** 2', 512],
    ['-2 ** 2', 4],
    ['10 - 4 - 3', 3],
    ['1 + 2 * 3 - 8 / 4', 5],
    ['1 + 1 << 40', 2 ** 40 + 1],
    ['-7 % 4 + (256 >> 4)', 13],
    ['(12 & 10) + (12 | 3) + (12 ^ 10) + (12 &^ 10)', 33],
    ['1 << 9000000000', 0],
    ['1 < 2 == true && 2 >= 3 || 3 <= 3', true],
    ['$.limit*2-1', 5],
    ['$.quoted.a + $.quoted.b', 15],
    ['$.quoted.a > $.quoted.b', true],
    ["'a' + \"b\\u0063\" == 'abc'", true],
    ['$.queues[0] == first($.queues) && $.list != $.queues', true],
    ['false && 1 / 0', false],
    ['SUM($.queues[*].depth) + Avg($.list) + sum($.quoted)', 51],
    ['length($.list) + length($.list[?(@ < 0)]) + length($.byCode) + size($.byCode) + length("é")', 9],
    ['last($.list) - first($.list)', 30],
    ['size(parent($.quoted.a)) + length(root($.limit))', 3],
    ['round(2.5) * 100 + round(-2.5) * 10 + roundtoeven(2.5)', 272],
    ['factorial(5) + pow10(3) + exp2(3) + logb(10) + gamma(5)', 1155],
    ["b64decode('NDI=') * 1", 42],
    ["b64encode('a') + b64encoden('a')", 'YQ==YQ'],
    ['is_int(2) && is_float(2.5) && not(is_uint(-1)) && is_null($.nothing) && is_array($.list)', true],
    ['randint(1) + floor(rand(1))', 0],
    ['floor(PI * e * phi)', 13],
  ];
  for (const [text, expected] of cases) t.equal(evaluate(text), expected, text);
});

t.test('special functions agree with the C library', async (t) => {
  const cases: [string, number][] = [
    ['erf(0.5)', 0.5204998778130465],
    ['erf(-2.5)', -0.999593047982555],
    ['erfc(1.9)', 0.0072095707647425325],
    ['erfc(6)', 2.1519736712498916e-17],
    ['gamma(0.5)', 1.772453850905516],
    ['gamma(-1.5)', 2.363271801207355],
    ['gamma(30.5)', 4.822696933490909e31],
    ['j0(1)', 0.7651976865579666],
    ['j0(13)', 0.20692610237706785],
    ['j1(-11)', 0.1767852989567215],
    ['j1(40)', 0.126038318037585],
    ['y0(0.5)', -0.44451873350670656],
    ['y0(13)', -0.07820786452787593],
    ['y1(3)', 0.3246744247917999],
    ['y1(12.5)', -0.1538382565375012],
    ['erfinv(erf(-0.3))', -0.3],
    ['erfcinv(erfc(4))', 4],
  ];
  for (const [text, expected] of cases) t.ok(Math.abs(Number(evaluate(text)) / expected - 1) < 1e-9, text);
});

t.test('syntax errors say where, and what to do', async (t) => {
  t.throws(() => compilePath('queue.depth'), /json-key lacks its "\$" at character 1; write it like/);
  t.throws(() => compilePath('$.list[0'), /lacks a "]" at its end/);
  t.throws(() => compilePath('$.list.'), /lacks a name/);
  t.throws(() => compileExpression('$.some-metric.value'), /unknown word "metric".*\$\['a-b'\]/);
  t.throws(() => compileExpression('ciel($.a)'), /did you mean "ceil"/);
  t.throws(() => compileExpression('constructor(1)'), /unknown function/);
  t.throws(() => compileExpression('1 +'), /lacks a value at its end/);
  t.throws(() => compileExpression('1 2'), /cannot be read at character 2/);
  t.throws(() => compileExpression("$.a =~ '(?=x)'"), /RE2/);
});

t.test('what has no number is an error, never a guess', async (t) => {
  t.throws(() => evaluate('1 / 0'), /divides by zero/);
  for (const text of ['length($.gone)', 'size($.gone)', 'length($.gone[?(@.up)])', 'avg($.queues[1].tags)'])
    t.equal(evaluate(text), null, text);
  t.equal(evaluate('length($.queues[?(length(@.tags) == 0)])'), 2);
  t.throws(() => evaluate('1 % 0'), /divides by zero/);
  t.throws(() => evaluate('1.5 % 1'), /whole number/);
  t.throws(() => evaluate('randint(0)'), /at least 1/);
  t.throws(() => evaluate('$.limit + $.gone'), /a path that matches nothing/);
  t.throws(() => evaluate('$.nothing * 2'), /got null/);
  t.throws(() => evaluate("'' * 2"), /got text/);
});

t.test('extraction', async (t) => {
  const extract = (text: string, aggregator?: 'sum' | 'avg') => extractNumber(text, compilePath('$.v'), aggregator);
  t.equal(extract('\uFEFF{"v": " 1.5e1 "}\r\n'), 15);
  t.equal(extract('{"v": [1, "2"]}', 'avg'), 1.5);
  t.equal(extract('{"v": []}', 'sum'), 0);
  t.equal(extract('{"v": []}', 'avg'), undefined);
  t.equal(extract('{"v": null}'), undefined);
  t.equal(extract('{}', 'sum'), undefined);
  t.equal(extract(`{"s": "\\"${'['.repeat(500)}", "v": 1}`), 1, 'brackets in text are no nesting');
  t.throws(() => extract('{"v": [1, 2]}'), /2 JSON values.*aggregator/);
  t.throws(() => extract('{"v": [1, null]}', 'sum'), /gives null/);
  for (const value of ['""', 'true', '{}', '"0x10"', '"1,5"'])
    t.throws(() => extract(`{"v": ${value}}`), /number is needed/);
  throwsWith(t, () => extract('<html>CANARY'), { message: /^the answer is not JSON, [^<]*$/ });
});

t.test('hostile input is refused', async (t) => {
  const wide = Array.from({ length: 2000 }, (_, index) => index);
  const deep = JSON.parse(`${'['.repeat(90)}${']'.repeat(90)}`);
  const tooMuch = { reason: 'LimitExceeded' };
  throwsWith(t, () => select('$[?($[?($[?(@ > 0)])])]', wide), tooMuch, 'nested filters');
  throwsWith(t, () => select(`$${'..*'.repeat(12)}`, deep), tooMuch, 'repeated descent');
  throwsWith(t, () => select(`$${'[0,0,0,0]'.repeat(40)}`, deep), tooMuch, 'unions that multiply');
  throwsWith(t, () => select('$[?($ == $)]', wide), tooMuch, 'deep comparison');
  throwsWith(t, () => select('$.w[?($.s + $.s)]', { w: wide, s: 'x'.repeat(1e6) }), tooMuch, 'long text');
  throwsWith(t, () => select("$[?(@ =~ '(a|b){200}c')]", ['a'.repeat(1e6)]), tooMuch, 'a large pattern on long text');
  t.strictSame(select("$[?(@ =~ '^(a+)+$')]", [`${'a'.repeat(5000)}!`]), [], 'no backtracking');
  t.throws(() => extractNumber('['.repeat(1e6), compilePath('$'), undefined), /nests more than 100/);
  t.throws(() => extractNumber(`[${'{},'.repeat(5e5)}1]`, compilePath('$'), undefined), /over 100000 names and values/);
  for (const opener of ['(', '-', 'abs(', '2**', '$[?']) {
    t.throws(() => compileExpression(`${opener.repeat(500)}1`), /nests more than 32/, opener);
  }
  t.throws(() => compileExpression("$ =~ '.{999}.{999}'"), /too complex/);
  t.equal(evaluate('factorial(9000000000000)'), Number.POSITIVE_INFINITY);
});

const { document: documents } = fc.letrec((tie) => ({
  document: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(0, 1, -2.5, 'a', '7', true, null),
    fc.array(tie('document'), { maxLength: 4 }),
    fc.dictionary(fc.constantFrom('a', 'b', 'c'), tie('document'), { noNullPrototype: true }),
  ),
}));

t.test('standard paths select what RFC 9535 says', async (t) => {
  const segment = fc.constantFrom(
    '.a',
    "['b']",
    '.*',
    '[*]',
    '[0]',
    '[-1]',
    '[1:]',
    '[::-1]',
    '..a',
    '..*',
    '..[0]',
    "['a',1]",
    '[?(@.a == 1)]',
  );
  const sorted = (values: unknown[]) =>
    values
      .map((value) => JSON.stringify(value))
      .sort()
      .join();
  const agrees = (segments: string[], document: unknown) => {
    const path = `$${segments.join('')}`;
    return sorted(select(path, document)) === sorted(standardQuery(path, document as JSONValue).values());
  };
  t.doesNotThrow(() =>
    fc.assert(fc.property(fc.array(segment, { maxLength: 3 }), documents, agrees), { seed: 1, numRuns: 2000 }),
  );
});

t.test('every small slice selects what RFC 9535 says, in its order', async (t) => {
  const bounds = ['', -9, -4, -3, -1, 0, 1, 2, 4, 9, 1e14];
  const paths = bounds.flatMap((start) => bounds.flatMap((end) => bounds.map((step) => `$[${start}:${end}:${step}]`)));
  for (const list of [[], [10], [10, 20, 30, 40]]) {
    const differs = (path: string) => select(path, list).join() !== standardQuery(path, list).values().join();
    t.strictSame(paths.filter(differs), []);
  }
});

t.test('fuzz: any text gives values or a MetricError', async (t) => {
  const token = fc.oneof(
    fc.constantFrom(
      '$',
      '@',
      '.',
      '..',
      '.a',
      '[',
      ']',
      '[?(',
      ')]',
      '(',
      ')',
      ':',
      ',',
      "'",
      "'a'",
      '\\',
      '0',
      '-1',
      '1e999',
      '.5',
      ' ',
    ),
    fc.constantFrom(...Object.keys(OPERATORS)),
    fc.string({ maxLength: 2, unit: 'binary' }),
  );
  const { wellFormed } = fc.letrec<{ wellFormed: string }>((tie) => ({
    wellFormed: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom('$', '@.a', '$..*', '0', '-1', '2.5', '1e999', '-1e300', "'a'", 'null'),
      fc
        .tuple(tie('wellFormed'), fc.constantFrom(...Object.keys(OPERATORS)), tie('wellFormed'))
        .map((parts) => parts.join(' ')),
      fc
        .tuple(fc.constantFrom(...Object.keys(FUNCTIONS)), tie('wellFormed'))
        .map(([name, inner]) => `${name}(${inner})`),
      tie('wellFormed').chain((inner) => fc.constantFrom(`$[?(${inner})]`, `$[(${inner})]`, `$[::(${inner})]`)),
    ),
  }));
  const texts = fc.oneof(
    wellFormed,
    fc.array(token, { maxLength: 10 }).map((tokens) => `$${tokens.join('')}`),
  );
  const survives = (text: string, document: unknown, compile: typeof compilePath) => {
    try {
      extractNumber(JSON.stringify(document), compile(text), 'sum');
    } catch (error) {
      if (!(error instanceof MetricError)) throw error;
    }
  };
  const compilers = fc.constantFrom(compilePath, compileExpression, compileExpression);
  t.doesNotThrow(() => fc.assert(fc.property(texts, documents, compilers, survives), { seed: 1, numRuns: 8000 }));
});
