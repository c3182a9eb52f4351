import { connect } from 'node:net';
import t from 'tap';
import { createPostgresCollector } from '../../../src/sources/postgres/collector.ts';
import { eventually } from '../../support/eventually.ts';
import { CANARY, collecting, loopbackCertificates, withLogin } from '../../support/queues/collecting.ts';
import { startPostgres } from '../../support/queues/postgres.ts';
import { listenTcp } from '../../support/queues/server.ts';

const certificates = await loopbackCertificates();
const server = await startPostgres(t, certificates.server, [
  'host all postgres,either 127.0.0.1/32 scram-sha-256',
  'hostssl all secure,trusted 127.0.0.1/32 scram-sha-256',
  'hostnossl all plain 127.0.0.1/32 scram-sha-256',
  'hostnossl all trusted 127.0.0.1/32 trust',
]);
for (const role of ['either', 'secure', 'plain', 'trusted', 'outsider']) {
  await server.sql(`CREATE ROLE ${role} LOGIN PASSWORD 'secret'`);
}
const source = collecting(t, createPostgresCollector);
const ENCRYPTED = { query: 'SELECT ssl::int FROM pg_stat_ssl WHERE pid = pg_backend_pid()' };

function as(
  user: string,
  mode: string,
  { password = 'secret', port = server.port, tls = undefined as object | undefined } = {},
) {
  const url = `postgres://127.0.0.1:${port}/postgres${mode && `?sslmode=${mode}`}`;
  return { backend: withLogin(url, user, password, { tls }) };
}

t.test('each sslmode tries what libpq tries, in its order', async (t) => {
  const expected = {
    '': { either: 1, secure: 1, plain: 0 },
    prefer: { either: 1, secure: 1, plain: 0 },
    allow: { either: 0, secure: 1, plain: 0 },
    disable: { either: 0, plain: 0 },
  };
  for (const [mode, users] of Object.entries(expected)) {
    for (const [user, encrypted] of Object.entries(users)) {
      t.equal(await source.value(ENCRYPTED, as(user, mode)), encrypted, `${user} with sslmode=${mode}`);
    }
  }
  t.match(await source.error(ENCRYPTED, as('secure', 'disable')), /does not admit this user/);
  t.equal(await source.value(ENCRYPTED, as('trusted', '', { password: '' })), 0, 'only TLS wants a password');
});

t.test('when both ways fail, the error is that of the one that the server admits', async (t) => {
  for (const mode of ['prefer', 'allow']) {
    for (const user of ['secure', 'plain']) {
      t.match(await source.error(ENCRYPTED, as(user, mode, { password: CANARY })), /refused the login/);
    }
    t.match(await source.error(ENCRYPTED, as('outsider', mode)), /does not admit this user/);
  }
});

t.test('TLS that was asked for is verified, and never given up', async (t) => {
  const tls = { ca: certificates.ca };
  for (const mode of ['', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full']) {
    t.equal(await source.value(ENCRYPTED, as('either', mode, { tls })), 1);
    t.match(await source.error(ENCRYPTED, as('plain', mode, { tls })), /does not admit this user/);
    const misnamed = { tls: { ...tls, serverName: 'other.test' } };
    t.match(await source.error(ENCRYPTED, as('either', mode, misnamed)), /another name/);
  }
  t.match(await source.error(ENCRYPTED, as('either', 'require')), /not trusted/);
});

t.test('a proxy that has no TLS, or a broken one, is still used', async (t) => {
  const cases: [answer: string, connections: number][] = [
    ['N', 1],
    ['S', 2],
    ['E', 2],
    ['', 2],
  ];
  for (const [answer, connections] of cases) {
    const proxy = await listenTcp(t, (client) => {
      const forward = (first: Buffer): void => {
        const upstream = connect(server.port, '127.0.0.1').on('error', () => {});
        upstream.write(first);
        client.pipe(upstream).pipe(client);
      };
      client.once('data', (first: Buffer) => {
        const asksForTls = first.length === 8;
        if (!asksForTls) forward(first);
        else if (answer === 'N') client.once('data', forward).write(answer);
        else client.end(answer);
      });
    });
    const fresh = collecting(t, createPostgresCollector);
    for (const use of ['first', 'second']) {
      t.equal(await fresh.value(ENCRYPTED, as('either', '', { port: proxy.port })), 0, `"${answer}", ${use} use`);
    }
    t.equal(proxy.accepted(), connections);
    for (const socket of proxy.open) socket.destroy();
    await eventually('the pool to drop the closed connection', () => fresh.pool.size === 0);
  }
});
