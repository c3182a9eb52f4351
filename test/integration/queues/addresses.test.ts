// A name with several addresses, as a headless Service or a bootstrap name has, of which only the last is served.
import { connect } from 'node:net';
import t from 'tap';
import { Wire } from '../../../src/collectors/connections/wire.ts';
import { parseCidr } from '../../../src/net/egress-policy.ts';
import { createKafkaCollector } from '../../../src/sources/kafka/collector.ts';
import { createNatsCollector } from '../../../src/sources/nats/collector.ts';
import { createPostgresCollector } from '../../../src/sources/postgres/collector.ts';
import { createRedisCollector } from '../../../src/sources/redis/collector.ts';
import { collecting } from '../../support/queues/collecting.ts';
import { startKafka } from '../../support/queues/kafka.ts';
import { startNats } from '../../support/queues/nats.ts';
import { POSTGRES_ADMIN, startPostgres } from '../../support/queues/postgres.ts';
import { listenTcp, type Scope } from '../../support/queues/server.ts';
import { startValkey } from '../../support/queues/valkey.ts';
import { testBackend, testServices } from '../../support/services.ts';

const [LIVE, DEAD, ALSO_DEAD] = ['127.0.0.1', '127.0.0.2', '127.0.0.3'];
const resolvingTo = (...addresses: string[]) => ({
  resolveName: async () => addresses.map((address) => ({ address, family: 4 })),
});

/** Each starts a server whose value is 3. */
const SOURCES: Record<string, (t: Scope) => Promise<{ create: any; port: number; login?: string; config: object }>> = {
  async redis(t) {
    const { port, run } = await startValkey(t);
    await run('RPUSH jobs a b c');
    return { create: createRedisCollector, port, config: { key: 'jobs' } };
  },
  async postgres(t) {
    const { port } = await startPostgres(t);
    const login = `${POSTGRES_ADMIN.user}:${POSTGRES_ADMIN.password}@`;
    return { create: createPostgresCollector, port, login, config: { query: 'SELECT 3' } };
  },
  async nats(t) {
    const { port, fill } = await startNats(t);
    await fill('orders', 'web', { published: 3 });
    return { create: createNatsCollector, port, config: { stream: 'orders', consumer: 'web' } };
  },
  async kafka(t) {
    const cluster = await startKafka(t, 1);
    await cluster.createTopic('orders', [5]);
    await cluster.commit('web', 'orders', [2]);
    return { create: createKafkaCollector, port: cluster.ports[0] ?? 0, config: { group: 'web', topic: 'orders' } };
  },
};

for (const [name, start] of Object.entries(SOURCES)) {
  t.test(name, async (t) => {
    const { create, port, login = '', config } = await start(t);
    const named = { ...config, address: `${login}queue.test:${port}` };
    // Opening the port on the other addresses, and closing it again, shows that nothing else listens there.
    const closers: (() => unknown)[] = [];
    const scope = { teardown: (close: () => unknown) => closers.push(close) };
    const denied = await listenTcp(scope, undefined, DEAD, port);
    await listenTcp(scope, undefined, ALSO_DEAD, port);

    const onlyLive = { allowLoopback: false, allow: [parseCidr(`${LIVE}/32`)] };
    const fenced = collecting(t, create, undefined, { ...resolvingTo(LIVE, DEAD), ...onlyLive });
    t.match(await fenced.error(named), /^EgressDenied: /, 'every address must pass the egress policy');
    t.equal(denied.accepted(), 0);
    for (const close of closers) close();

    const source = collecting(t, create, undefined, resolvingTo(DEAD, ALSO_DEAD, LIVE));
    t.equal(await source.value(named), 3, 'the next address is tried');
    const down = collecting(t, create, undefined, resolvingTo(DEAD, ALSO_DEAD));
    t.match(await down.error(named), /^SourceUnreachable: .*refused the connection/);
    t.equal(down.pool.size, 0);
  });
}

t.test('a driver that makes its own socket leaves an address that never answers', async (t) => {
  const { egress } = testServices(t, resolvingTo(DEAD, LIVE));
  const wire = new Wire(
    egress,
    { backend: testBackend('kafka://queue.test'), host: 'queue.test', port: 1, tls: false },
    1,
  );
  // A lookup that never ends keeps the socket connecting, as dropped packets would.
  const silent = connect({ host: 'queue.test', port: 1, lookup() {} });
  const reached = await wire.tryAddresses(async (attempt, address) => {
    if (address === LIVE) return address;
    attempt.adopt(silent);
    return new Promise<string>(() => {});
  });
  t.equal(reached, LIVE);
  t.equal(silent.destroyed, true);
  t.equal(wire.closed.aborted, false);
});
