import { once } from 'node:events';
import type { Socket } from 'node:net';
import t, { type Test } from 'tap';
import { failOver, type Server } from '../../../../src/collectors/connections/address.ts';
import {
  CONNECTIONS_PER_SERVER,
  ConnectionPool,
  type Driver,
  IDLE_MS,
} from '../../../../src/collectors/connections/pool.ts';
import { hasFields } from '../../../support/assertions.ts';
import { eventually } from '../../../support/eventually.ts';
import { fakeClock } from '../../../support/fake-clock.ts';
import { withLogin } from '../../../support/queues/collecting.ts';
import { listenTcp } from '../../../support/queues/server.ts';
import { failure, testServices } from '../../../support/services.ts';

const driver: Driver<Socket> = { name: 'echo', maxMebibytes: 1, open: (wire) => wire.dial(), explain: () => undefined };

/** A pool before a server that echoes all but "hang", and hangs up on "drop" unless the connection is new. */
async function setUp(t: Test) {
  const clock = fakeClock();
  const services = testServices(t, { clock });
  const pool = new ConnectionPool(services);
  t.teardown(() => pool.close());
  const listener = await listenTcp(t, (socket) =>
    socket.on('data', (word) => {
      if (String(word) === 'drop' && socket.bytesWritten > 0) socket.destroy();
      else if (String(word) !== 'hang') socket.write(word);
    }),
  );
  const serverFor = (password: string, port = listener.port): Server => {
    return { backend: withLogin('echo://queue', 'user', password), host: '127.0.0.1', port, tls: false };
  };
  const say = (word: string, { signal = new AbortController().signal, server = serverFor('one') } = {}) =>
    pool.use(driver, server, signal, async (socket) => {
      socket.write(word);
      return String(await once(socket, 'data'));
    });
  const allClosed = () => eventually('every connection to close', () => listener.open.size === 0);
  return { clock, services, pool, listener, serverFor, say, allClosed };
}

t.test('a connection is shared under one fingerprint only', async (t) => {
  const { say, listener, serverFor } = await setUp(t);
  t.strictSame([await say('a'), await say('b')], ['a', 'b']);
  t.equal(listener.accepted(), 1);
  await say('c', { server: serverFor('two') });
  t.equal(listener.accepted(), 2);
});

t.test('an unused connection closes, and the spare ones of a burst too', async (t) => {
  const { say, clock, pool, allClosed } = await setUp(t);
  await Promise.all(Array.from({ length: 50 }, () => say('a')));
  t.equal(pool.size, CONNECTIONS_PER_SERVER);
  await clock.advance(IDLE_MS - 1);
  await say('b');
  await clock.advance(1);
  t.equal(pool.size, 1);
  await clock.advance(IDLE_MS);
  t.ok(await allClosed());
  t.equal(clock.pendingTimers(), 0);
  t.equal(await say('c'), 'c');
});

t.test('an abort closes its own connection and no other', async (t) => {
  const { say, listener } = await setUp(t);
  const [mine, theirs] = [new AbortController(), new AbortController()];
  const hung = [mine, theirs].map(({ signal }) => failure(say('hang', { signal })));
  await eventually('both to connect', () => listener.open.size === 2);
  mine.abort();
  hasFields(t, await hung[0], { reason: 'SourceTimeout' });
  t.ok(await eventually('one to close', () => listener.open.size === 1));
  t.equal(await Promise.race([hung[1], say('a')]), 'a');
  theirs.abort();
});

t.test('a collection that waits for a connection can be aborted, and never runs', async (t) => {
  const { say, listener } = await setUp(t);
  const [holders, waiter] = [new AbortController(), new AbortController()];
  const held = Array.from({ length: CONNECTIONS_PER_SERVER }, () => failure(say('hang', { signal: holders.signal })));
  const waiting = failure(say('a', { signal: waiter.signal }));
  await eventually('the pool to fill', () => listener.open.size === CONNECTIONS_PER_SERVER);
  waiter.abort();
  hasFields(t, await waiting, { reason: 'SourceTimeout' });
  holders.abort();
  await Promise.all(held);
  t.equal(await say('b'), 'b');
  t.equal(listener.accepted(), CONNECTIONS_PER_SERVER + 1);
});

t.test('a connection that died while it was idle costs no error', async (t) => {
  const { say, listener } = await setUp(t);
  await say('a');
  t.equal(await say('drop'), 'drop');
  t.equal(listener.accepted(), 2);
});

t.test('an open connection obeys a policy that has tightened', async (t) => {
  const { say, services, listener, allClosed } = await setUp(t);
  await say('a');
  services.egress.guard([{ description: 'a guarded server', url: new URL(`http://127.0.0.1:${listener.port}`) }]);
  const allowed = await failure(() =>
    services.egress.checkHost(withLogin('echo://queue', '', ''), '127.0.0.1', listener.port),
  );
  t.equal((await failure(say('b'))).message, allowed.message);
  t.ok(await allClosed());
});

t.test('closing the pool ends what is running, and leaves nothing behind', async (t) => {
  const { say, pool, clock, listener, allClosed } = await setUp(t);
  await Promise.all([say('a'), say('b')]);
  const hung = failure(say('hang'));
  await say('c');
  pool.close();
  hasFields(t, await hung, { reason: 'NotReady' });
  hasFields(t, await failure(say('d')), { reason: 'NotReady' });
  t.ok(await allClosed());
  t.strictSame([pool.size, clock.pendingTimers(), listener.accepted()], [0, 0, 2]);
});

t.test('after a server hangs, the next collection starts with another', async (t) => {
  const { say, serverFor } = await setUp(t);
  const servers = [serverFor('one', (await listenTcp(t)).port), serverFor('one')];
  const memory = new Map();
  const ask = (signal: AbortSignal) => failOver(servers, { memory, signal }, (server) => say('a', { server, signal }));
  hasFields(t, await failure(ask(AbortSignal.timeout(50))), { reason: 'SourceTimeout' });
  t.equal(await ask(AbortSignal.timeout(60_000)), 'a');
});
