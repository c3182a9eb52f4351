import { connect } from '@nats-io/transport-node';
import t from 'tap';
import { createNatsCollector } from '../../../src/sources/nats/collector.ts';
import { eventually } from '../../support/eventually.ts';
import { freePort } from '../../support/processes.ts';
import { collecting } from '../../support/queues/collecting.ts';
import { startNats } from '../../support/queues/nats.ts';
import { listenTcp } from '../../support/queues/server.ts';

const config = { stream: 'orders', consumer: 'web' };
const NOT_STARTED = /^BadResponse: the member of the cluster that answered has not started consumer "web"/;

t.test('an unused consumer is 0 on a single server', async (t) => {
  const server = await startNats(t);
  await server.fill('orders', 'web', {});
  t.equal(await collecting(t, createNatsCollector).value({ ...config, address: server.url }), 0);
});

t.test("every member of a cluster gives the leader's counts", async (t) => {
  const ports = await Promise.all([freePort(), freePort(), freePort()]);
  const routes = ports.map((port) => `"nats://127.0.0.1:${port}"`).join(', ');
  const members = await Promise.all(
    ports.map((port) =>
      startNats(t, {
        config: `server_name: n${port}\ncluster { name: c, listen: 127.0.0.1:${port}, routes: [${routes}] }`,
      }),
    ),
  );
  const admin = await connect({ servers: members[0]?.url });
  t.teardown(() => admin.close());
  const succeed = (subject: string, body: object) =>
    eventually(subject, async () => !(await admin.request(subject, JSON.stringify(body))).json<any>().error);
  await succeed('$JS.API.STREAM.CREATE.orders', { name: 'orders', subjects: ['in'], num_replicas: 3 });
  for (const [name, replicas] of Object.entries({ web: 3, single: 1 })) {
    const settings = { durable_name: name, ack_policy: 'explicit', num_replicas: replicas };
    await succeed(`$JS.API.CONSUMER.DURABLE.CREATE.orders.${name}`, { stream_name: 'orders', config: settings });
  }
  const source = collecting(t, createNatsCollector);
  const readAll = () =>
    Promise.all(
      members.flatMap(({ url }) =>
        ['web', 'single'].map((consumer) => source.value({ ...config, consumer, address: url })),
      ),
    );
  t.strictSame(await eventually('leaders', readAll), [0, 0, 0, 0, 0, 0]);
  await admin.request('in', '', { timeout: 60_000 });
  t.ok(await eventually('the message to count', async () => (await readAll()).every((value) => value === 1)));

  // Members send zeros between being assigned a consumer and starting it, so new ones are read while they are made.
  const served = new Set<number>();
  for (let round = 0; round < 10; round++) {
    const consumer = `new${round}`;
    let answered = false;
    const readers = [...members, ...members].map(async ({ url }) => {
      while (!answered) {
        // No member answers during an election.
        const options = { signal: AbortSignal.timeout(1000) };
        const value = await source.value({ ...config, consumer, address: url }, options).catch(() => undefined);
        if (value === undefined) continue;
        served.add(value);
        answered = true;
      }
    });
    const settings = { durable_name: consumer, ack_policy: 'explicit' };
    await succeed(`$JS.API.CONSUMER.DURABLE.CREATE.orders.${consumer}`, { stream_name: 'orders', config: settings });
    await Promise.all(readers);
  }
  t.strictSame([...served], [1], 'a consumer that is starting is never read as empty');
});

// A real member sends this answer only for a moment, so a stand-in repeats it for each way of reaching a cluster.
t.test('the zeros of a member that has not started the consumer are an error', async (t) => {
  const nowhere = { consumer_seq: 0, stream_seq: 0 };
  const blank = {
    stream_name: 'orders',
    name: 'web',
    created: '2026-01-01T00:00:00Z',
    config: { durable_name: 'web', num_replicas: 0 },
    delivered: nowhere,
    ack_floor: nowhere,
    num_ack_pending: 0,
    num_redelivered: 0,
    num_waiting: 0,
    num_pending: 0,
  };
  let info: object = blank;
  async function standIn(greeting: object): Promise<typeof config & { address: string }> {
    const { port } = await listenTcp(t, (socket) => {
      socket.write(`INFO ${JSON.stringify({ version: '2.10.22', proto: 1, max_payload: 1024, ...greeting })}\r\n`);
      socket.on('data', (chunk) => {
        const [inbox, body] = [/^PUB \S+ (\S+)/m.exec(String(chunk))?.[1], JSON.stringify(info)];
        if (String(chunk).includes('PING')) socket.write('PONG\r\n');
        if (inbox) socket.write(`MSG ${inbox} 1 ${body.length}\r\n${body}\r\n`);
      });
    });
    return { ...config, address: `127.0.0.1:${port}` };
  }
  const source = collecting(t, createNatsCollector);
  const [member, leaf] = [await standIn({ jetstream: true, cluster: 'c', domain: 'hub' }), await standIn({})];

  t.match(await source.error(member), NOT_STARTED);
  t.match(await source.error({ ...member, domain: 'hub' }), NOT_STARTED);
  t.equal(await source.value({ ...member, domain: 'edge' }), 0, 'another domain may be a single server');
  info = { ...blank, delivered: { consumer_seq: 4, stream_seq: 4 } };
  t.equal(await source.value(member), 0, 'a consumer with a position has been started');

  info = { ...blank, config: { num_replicas: 3 } };
  t.match(await source.error(leaf), NOT_STARTED, 'through a leaf node, replicas show the cluster');
  const memory = new Map();
  info = { ...blank, num_pending: 7, cluster: { name: 'c', leader: 'n1' } };
  t.equal(await source.value(leaf, { memory }), 7);
  info = blank;
  t.match(await source.error(leaf, { memory }), NOT_STARTED, 'and so does an earlier answer');
  info = { ...blank, created: '2026-02-01T00:00:00Z' };
  t.equal(await source.value(leaf, { memory }), 0, 'unless it was about an earlier consumer of that name');
});
