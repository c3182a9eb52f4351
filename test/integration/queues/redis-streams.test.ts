import fc from 'fast-check';
import t from 'tap';
import { createRedisCollector } from '../../../src/sources/redis/collector.ts';
import { collecting, withLogin } from '../../support/queues/collecting.ts';
import { REDIS_6, REDIS_7, VALKEY } from '../../support/queues/programs.ts';
import { startValkey } from '../../support/queues/valkey.ts';
import { testBackend } from '../../support/services.ts';

const FILL = `local body = string.rep('x', ARGV[3])
  for i = tonumber(ARGV[1]), tonumber(ARGV[2]) do redis.call('XADD', KEYS[1], i .. '-0', 'n', body) end`;
const add = (from: number, to: number, bytes = 1) => ['EVAL', FILL, '1', 'jobs', ...[from, to, bytes].map(String)];
const read = (count: number, flags = '') => `XREADGROUP GROUP workers one COUNT ${count} ${flags}STREAMS jobs >`;
const create = (position: string) => `XGROUP CREATE jobs workers ${position} MKSTREAM`;
const LAG = { key: 'jobs', group: 'workers', measure: 'lag' };

const ACTIONS = [
  'add',
  'add',
  'add',
  'read',
  'read',
  'readNoAck',
  'ack',
  'trim',
  'trimById',
  'delete',
  'seek',
  'recreate',
] as const;
const history = fc.array(fc.tuple(fc.constantFrom(...ACTIONS), fc.integer({ min: 1, max: 12 })), {
  maxLength: 16,
  size: 'max',
});

for (const program of [REDIS_6, REDIS_7, VALKEY]) {
  t.test(program.packages[0], async (t) => {
    const server = await startValkey(t, { program, config: ['stream-node-max-entries 5'] });
    const source = collecting(t, createRedisCollector, testBackend(server.url));
    const given = (...commands: (string | string[])[]) => server.run('DEL jobs', ...commands);

    await given(add(1, 100), create('0'), read(10), 'XTRIM jobs MAXLEN 50');
    t.equal(await source.value(LAG), 50, 'entries that were trimmed unread do not count');
    await server.run(read(20));
    t.equal(await source.value(LAG), 30, 'nor once the group reads on');
    await server.run(read(100));
    t.equal(await source.value(LAG), 0, 'nor once it has read the rest');

    await given(add(1, 30_000), create('$'), add(30_001, 45_000));
    t.equal(await source.value(LAG), 15_000, 'a group that began at the end of a long stream');

    await given(add(1, 60_000), create('0'), read(10), 'XTRIM jobs MAXLEN 30000', read(15_000, 'NOACK '));
    t.equal(await source.value(LAG), 15_000, 'a long stream that was trimmed past the group');

    await given(add(1, 200, 100_000), create('0'), read(1), add(201, 400, 100_000), 'XTRIM jobs MAXLEN 200', read(100));
    t.equal(await source.value(LAG), 100, 'a reported lag that the first pages disprove');

    await given(add(1, 100, 200_000), create('50-0'));
    t.equal(await source.value(LAG), 50, 'entries that together are more than one reply may be');

    const property = fc.asyncProperty(history, async (steps) => {
      await given(create('0'));
      let last = 0;
      const pending = new Set<string>();
      for (const [action, n] of steps) {
        const recent = `${Math.max(last + 1 - n, 1)}-0`;
        if (action === 'add') await server.run(add(last + 1, (last += n)));
        if (action === 'read') for (const [id] of (await server.run(read(n)))?.[0][1] ?? []) pending.add(id);
        if (action === 'readNoAck') await server.run(read(n, 'NOACK '));
        if (action === 'ack' && pending.delete(recent)) await server.run(`XACK jobs workers ${recent}`);
        if (action === 'trim') await server.run(`XTRIM jobs MAXLEN ${n % 2 ? '~' : '='} ${n - 1}`);
        if (action === 'trimById') await server.run(`XTRIM jobs MINID ${recent}`);
        if (action === 'delete') await server.run(`XDEL jobs ${recent}`);
        if (action === 'seek') await server.run(`XGROUP SETID jobs workers ${recent}`);
        if (action === 'recreate') {
          await server.run('XGROUP DESTROY jobs workers', create('$'));
          pending.clear();
        }
      }
      const served = [await source.value(LAG), await source.value({ ...LAG, measure: 'total' })];
      const readable = (await server.run(read(1000)))?.[0][1].length ?? 0;
      return served[0] === readable && served[1] === readable + pending.size;
    });
    await t.resolves(
      fc.assert(property, { seed: 12, numRuns: 200 }),
      'after any history, it is what the group can read',
    );
  });
}

t.test('where the entries cannot be counted', async (t) => {
  const acl = 'user blind on >secret ~jobs +type +xlen +xinfo|groups';
  const server = await startValkey(t, { program: REDIS_7, config: [acl] });
  const source = collecting(t, createRedisCollector, testBackend(server.url));
  const blind = { backend: withLogin(server.url, 'blind', 'secret') };

  await server.run(add(1, 800, 100_000), create('400-0 ENTRIESREAD 400'));
  t.equal(await source.value(LAG), 400, 'the reported lag serves when both sides are long');
  t.equal(await source.value(LAG, blind), 400, 'and for a login without XRANGE');

  await server.run('XGROUP SETID jobs workers 400-0');
  t.match(
    await source.error(LAG),
    /^LimitExceeded: Redis reports no usable lag .*too many entries to count.*XTRIM MINID/,
  );
  t.match(await source.error(LAG, blind), /^QueryRejected: .* ACL/);
  await server.run('XTRIM jobs MINID 400-0');
  t.equal(await source.value(LAG), 400, 'the advice works');
});
