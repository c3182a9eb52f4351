import fc from 'fast-check';

const one = fc.constantFrom<string[]>;

/** White space and comments, with text that would matter if it were not in one. */
const gap = one('', '', ' ', '\n', '\r\n', ' # ) " {\n', ' # \r', '\t#`\n');

/** Valid queries of every type over the series `load` and `errors`, whose labels are namespace, pod and zone. */
export const { query } = fc.letrec<Record<'query' | 'scalar' | 'vector' | 'selector', string>>((tie) => {
  const join = (...parts: (string | fc.Arbitrary<string>)[]) =>
    fc.tuple(...parts.map((part) => (typeof part === 'string' ? fc.constant(part) : part))).map((all) => all.join(''));
  const [scalar, vector, selector] = [tie('scalar'), tie('vector'), tie('selector')];
  const nested = { maxDepth: 3, depthIdentifier: 'expression' };
  const matchers = one(
    '',
    '',
    '{}',
    '{zone="a"}',
    "{pod=~'web-.*',}",
    '{namespace="bank"}',
    '{namespace!="shop"}',
    '{namespace=~".*"}',
    '{zone!=`) or (#"`}',
    '{zone!="\\"} or load{a=\\""}',
  );
  return {
    query: join(gap, fc.oneof(vector, vector, scalar), gap, one('', ' # the end')),
    selector: fc.oneof(
      join(one('load', 'load', 'errors', 'missing', 'sum'), gap, matchers),
      one('{__name__=~"load|errors"}', '{zone="b"}'),
    ),
    scalar: fc.oneof(
      nested,
      one('1', '-2.5', '0', 'NaN', 'Inf', '1e3', '0x1f', '.5', 'time()', 'pi()'),
      join('scalar', gap, '(', vector, ')'),
      join('(', scalar, gap, one(' + ', ' / ', ' > bool ', ' atan2 '), scalar, ')'),
    ),
    vector: fc.oneof(
      nested,
      join(selector, one('', '', ' offset 1ms', ' @ end()')),
      join(one('sum', 'max by (pod)', 'COUNT without (zone)', 'min by (namespace)'), gap, '(', vector, ')'),
      join(one('abs', 'absent', 'timestamp', 'sort_desc', '-'), '(', gap, vector, ')'),
      join(
        one('last_over_time', 'max_over_time'),
        '(',
        fc.oneof(join(selector, '[1m]'), join('(', vector, ')[2s:500ms]')),
        ')',
      ),
      join('vector(', scalar, ')'),
      join('(', vector, ')', one(' * ', ' / ', ' > '), gap, scalar),
      join(
        '(',
        vector,
        ')',
        one(' or ', ' unless ', ' and on (pod) ', ' + ', ' * on () group_left () '),
        gap,
        '(',
        vector,
        ')',
      ),
      join(
        'label_replace(',
        vector,
        one(', "pod", "same", "", "")', ', "namespace", "shop", "", "")', ', "zone", "${1}", "pod", "(.*)")'),
      ),
    ),
  };
});

/** Mostly invalid: pieces that try to end their own place, and to speak for a neighbour. */
export const hostileText = fc
  .array(
    one(
      'load',
      'errors',
      '1',
      ' or ',
      '(',
      ')',
      '{',
      '}',
      '[',
      ']',
      '"',
      "'",
      '`',
      '\\',
      '#',
      '\n',
      '\r',
      ',',
      ' ',
      'zone=',
      '"a"',
      'vector(7)',
      'label_replace(',
      ',"t","0","","")',
      'scalar(',
      '1m',
      '-',
    ),
    { minLength: 1, maxLength: 8 },
  )
  .map((pieces) => pieces.join(''));
