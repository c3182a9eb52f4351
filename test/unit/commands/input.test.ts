import { join } from 'node:path';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import t from 'tap';
import { stringify } from 'yaml';
import { painter } from '../../../src/cli/terminal/colour.ts';
import { table } from '../../../src/cli/terminal/table.ts';
import { harmless, jsonText } from '../../../src/cli/terminal/text.ts';
import { readText } from '../../../src/commands/input/files.ts';
import { parseManifests, readManifests } from '../../../src/commands/input/manifests.ts';
import { decodeText } from '../../../src/commands/input/text.ts';
import { hasFields } from '../../support/assertions.ts';

const parse = (text: string) => parseManifests({ name: 'f.yaml', text });
const kinds = (text: string) => parse(text).manifests.map(({ object }) => object.kind);
const noInput = () => Readable.from([]);

t.test('text is the same however it was saved', async (t) => {
  const clean = 'name: café\nsize: 2\n';
  const crlf = clean.replaceAll('\n', '\r\n');
  const saved = {
    CRLF: Buffer.from(crlf),
    CR: Buffer.from(clean.replaceAll('\n', '\r')),
    BOM: Buffer.from(`\ufeff${clean}`),
    PowerShell: Buffer.from(`\ufeff${crlf}`, 'utf16le'),
    'UTF-16BE': Buffer.from(`\ufeff${clean}`, 'utf16le').swap16(),
    'UTF-16 without a mark': Buffer.from(clean, 'utf16le'),
    'UTF-16BE without a mark': Buffer.from(clean, 'utf16le').swap16(),
    'Windows-1252': Buffer.from(clean, 'latin1'),
  };
  for (const [way, bytes] of Object.entries(saved)) t.equal(decodeText(bytes), clean, way);
  t.equal(decodeText(Buffer.from('time,\x80 \x96 voil\xe0\n1,1\xa0234\n', 'latin1')), 'time,€ – voilà\n1,1\xa0234\n');
  const late = `${'1,2\n'.repeat(100_000)}# café\n`;
  for (const encoding of ['utf8', 'latin1'] as const) t.ok(decodeText(Buffer.from(late, encoding)) === late, encoding);
  t.equal(decodeText(Buffer.from('BMW Aufträge\n')), 'BMW Aufträge\n', 'text that begins as a bitmap does');
  t.equal(decodeText(Buffer.from(`\ufeff${clean}`.repeat(2))), clean.repeat(2), 'joined files');
  t.equal(decodeText(Buffer.alloc(0)), '');
  t.throws(() => decodeText(Buffer.from('PK\x03\x04\x14\0\x06\0sheet')), /spreadsheet/);
  t.throws(() => decodeText(gzipSync(clean)), /archive/);
  t.throws(() => decodeText(Buffer.alloc(8)), /not text/);
});

t.test('files, directories and stdin', async (t) => {
  const directory = t.testdir({
    'b.YAML': 'kind: B',
    'notes.txt': 'x',
    '.git': { 'c.yaml': 'kind: C' },
    a: { 'a.json': '{"kind":"A"}' },
    empty: {},
  });
  const { manifests } = await readManifests([directory, join(directory, 'b.YAML'), '-'], Readable.from(['kind: S']));
  t.strictSame(
    manifests.map(({ object }) => object.kind),
    ['A', 'B', 'S'],
  );
  await t.rejects(readManifests([join(directory, 'nope')], noInput()), /nope: there is no such file/);
  await t.rejects(readManifests([join(directory, 'empty')], noInput()), /holds no .yaml/);
  await t.rejects(
    readText('-', Readable.from([Buffer.alloc(2 ** 20 + 1, 'a')]), 2 ** 20),
    /stdin: it is larger than 1 MiB/,
  );
});

t.test('documents, Lists and JSON', async (t) => {
  t.strictSame(kinds('---\n# Source: a\n---\nkind: A\n---\n\n...\n---\nkind: B\n---\n'), ['A', 'B']);
  t.strictSame(kinds('kind: List\nitems:\n- kind: A\n- {kind: PodList, items: [{}]}'), ['A', 'Pod']);
  t.strictSame(kinds('[{"kind":"A"},\n{"kind":"B"}]'), ['A', 'B']);
  t.strictSame(kinds('{\n\t"kind": "A"\n}\n{"kind":"B"}\n'), ['A', 'B']);
  t.strictSame(parse('a: &a {b: yes, c: "no"}\nd: {<<: *a, at: 10:30}').manifests[0]?.object.d, {
    b: true,
    c: 'no',
    at: '10:30',
  });
});

t.test('the line of a path', async (t) => {
  const [, item] = parse(
    'kind: A\n---\nkind: List\nitems:\n  - kind: B\n    spec:\n      metrics:\n        - a: 1\n        - a: 2\n          b: 3\n',
  ).manifests;
  t.strictSame(
    [[], ['spec'], ['spec', 'metrics', 1, 'b'], ['spec', 'metrics', 0, 'absent']].map((path) => item?.findLine(path)),
    [5, 6, 10, 8],
  );
});

t.test('a bad document is a problem, and leaves the others', async (t) => {
  const levels = Array.from({ length: 12 }, (_, i) => `l${i + 1}: &l${i + 1} [${Array(9).fill(`*l${i}`)}]`);
  const bad: [string, RegExp][] = [
    ['a: b: c', /not valid YAML/],
    ['a: {{ .Values.a }}', /render it first/],
    [`${'['.repeat(500)}${']'.repeat(500)}`, /nests over 100/],
    [['l0: &l0 x', ...levels].join('\n'), /aliases/],
    ['a: &a [*a]', /aliases/],
  ];
  for (const [text, cause] of bad) {
    const { manifests, problems } = parse(`kind: A\n---\n${text}\n---\nkind: B\n`);
    t.equal(manifests.length, 2);
    hasFields(
      t,
      problems.map(({ line, what, fix }) => `${line} ${what}; ${fix}`),
      [cause],
    );
  }
  hasFields(t, parse('['.repeat(50_000)).problems, [{ what: /nests over/ }]);
});

t.test('any object survives YAML and JSON, and no text throws', async (t) => {
  const word = fc.stringMatching(/^[a-z][a-z0-9 :#-]{0,8}$/);
  const objects = fc.dictionary(word, fc.oneof(word, fc.integer(), fc.array(word)), { noNullPrototype: true });
  fc.assert(
    fc.property(objects, (object) =>
      [stringify(object, { version: '1.1' }), JSON.stringify(object, null, '\t')].every(
        (text) => JSON.stringify(parse(text).manifests[0]?.object) === JSON.stringify(object),
      ),
    ),
    { seed: 6 },
  );
  const noise = fc.string({ unit: fc.constantFrom(...'a:-[]{}&*!|>\'"#\n\t ,?%'.split(''), '---', '<<') });
  fc.assert(
    fc.property(noise, (text) => parse(text).problems.every(({ line }) => line >= 1)),
    { seed: 6, numRuns: 1000 },
  );
  t.pass();
});

t.test('terminal output', async (t) => {
  t.equal(harmless('a\u001b[2J\u009bb\u202e\n  c\r'), 'a\\u001b[2J\\u009bb\\u202e c');
  t.equal(jsonText('\u009b'), '"\\u009b"\n');
  const plain = painter({}, {});
  t.equal(
    table(
      [
        ['注文', '7'],
        ['\u0007', '10'],
      ],
      plain,
      { header: ['A', 'N'], alignRight: [1] },
    ),
    'A         N\n注文      7\n\\u0007   10\n',
  );
  const red = (isTTY: boolean, env: Record<string, string>) => painter({ isTTY }, env)('x', 'red') !== 'x';
  t.strictSame(
    [red(true, {}), red(false, {}), red(true, { NO_COLOR: '1' }), red(true, { TERM: 'dumb' })],
    [true, false, false, false],
  );
});
