import fc from 'fast-check';
import t from 'tap';
import { ErrorReply, encodeCommand, type Reply, ReplyDecoder } from '../../../../src/sources/redis/resp.ts';
import { throwsWith } from '../../../support/assertions.ts';

function decode(bytes: Buffer | string, cuts: number[] = []): Reply[] {
  const data = Buffer.from(bytes);
  const replies: Reply[] = [];
  const decoder = new ReplyDecoder((reply) => replies.push(reply));
  const ends = [...cuts.map((cut) => cut % (data.length + 1)).sort((a, b) => a - b), data.length];
  for (const [index, end] of ends.entries()) decoder.write(data.subarray(ends[index - 1] ?? 0, end));
  return replies;
}

function encode(reply: unknown): string {
  if (reply === null) return '$-1\r\n';
  if (Array.isArray(reply)) return `*${reply.length}\r\n${reply.map(encode).join('')}`;
  return typeof reply === 'number' ? `:${reply}\r\n` : `$${Buffer.byteLength(String(reply))}\r\n${reply}\r\n`;
}

const text = fc.string({ unit: fc.constantFrom('a', '\r', '\n', '*', '$', '1', 'é', '🌊') });
const cuts = fc.array(fc.nat());

t.test('each kind of reply', async (t) => {
  const [status, error, ...rest] = decode('+OK\r\n-ERR no\r\n:-3\r\n$0\r\n\r\n$-1\r\n*-1\r\n*0\r\n');
  t.equal(status, 'OK');
  t.ok(error instanceof ErrorReply && error.message === 'ERR no');
  t.strictSame(rest, [-3, '', null, null, []]);
});

t.test('replies come out as they went in, wherever the packets end', async (t) => {
  const { reply } = fc.letrec((tie) => ({
    reply: fc.oneof(
      { maxDepth: 4 },
      text,
      fc.maxSafeInteger(),
      fc.constant(null),
      fc.array(tie('reply'), { maxLength: 4 }),
    ),
  }));
  const same = (replies: unknown[], at: number[]) =>
    JSON.stringify(decode(replies.map(encode).join(''), at)) === JSON.stringify(replies);
  t.doesNotThrow(() => fc.assert(fc.property(fc.array(reply), cuts, same), { seed: 8, numRuns: 500 }));
});

t.test('a command stays one command', async (t) => {
  const same = (words: string[]) => JSON.stringify(decode(encodeCommand(words))) === JSON.stringify([words]);
  t.doesNotThrow(() => fc.assert(fc.property(fc.array(text), same), { seed: 8 }));
});

t.test('other bytes give a SyntaxError or wait for more', async (t) => {
  const noise = fc.string({ unit: fc.constantFrom(...'+-:$*019x'.split(''), '\r\n', '\r\n', '\r'), size: 'medium' });
  const harmless = (bytes: string, at: number[]) => {
    try {
      return Array.isArray(decode(bytes, at));
    } catch (error) {
      return error instanceof SyntaxError;
    }
  };
  t.doesNotThrow(() => fc.assert(fc.property(noise, cuts, harmless), { seed: 8, numRuns: 2000 }));
  for (const bad of [
    ':\r\n',
    ':1e3\r\n',
    '$1\r\nab\r\n',
    'HTTP/1.1 400\r\n',
    '*2\r\n-\r\n',
    '*1\r\n'.repeat(9),
    `+${'x'.repeat(70_000)}`,
  ]) {
    t.throws(() => decode(bad), SyntaxError);
  }
  throwsWith(t, () => decode(`*900000\r\n${'+\r\n'.repeat(500_001)}`), { reason: 'LimitExceeded' });
  t.strictSame(decode('*4000000000000\r\n$4000000000000\r\n'), [], 'an announced length allocates nothing');
});
