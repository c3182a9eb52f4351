import { connect } from 'node:net';
import fc from 'fast-check';
import t from 'tap';
import { createPostgresCollector } from '../../../src/sources/postgres/collector.ts';
import { hasFields } from '../../support/assertions.ts';
import { scratchDirectory } from '../../support/processes.ts';
import {
  CANARY,
  collecting,
  loopbackCertificates,
  survivesHang,
  survivesRestart,
  withLogin,
} from '../../support/queues/collecting.ts';
import { POSTGRES_ADMIN, startPostgres } from '../../support/queues/postgres.ts';
import { listenTcp } from '../../support/queues/server.ts';

const certificates = await loopbackCertificates();
const server = await startPostgres(t, certificates.server);
await server.sql('CREATE DATABASE shop');
// The role may write, so that only the collector stands between a query and the data.
await server.sql(
  `CREATE ROLE app LOGIN PASSWORD 'secret';
   CREATE TABLE jobs (id serial, tenant text); INSERT INTO jobs (tenant) VALUES ('shop'), ('shop'), ('CANARY');
   CREATE FUNCTION purge() RETURNS int LANGUAGE sql AS 'DELETE FROM jobs; SELECT 1';
   GRANT ALL ON jobs, jobs_id_seq TO app; GRANT ALL ON SCHEMA public TO app`,
  'shop',
);
const url = `postgres://127.0.0.1:${server.port}/shop`;
const source = collecting(t, createPostgresCollector, withLogin(url, 'app', 'secret', { owner: 'operator' }));
const COUNT = { query: 'SELECT count(*) FROM jobs' };

t.test('one number', async (t) => {
  const cases: [string, number][] = [
    ['SELECT count(*) FROM jobs', 3],
    ['select 9007199254740991::bigint;', 2 ** 53 - 1],
    ['SELECT 1.005::numeric -- a comment', 1.005],
    ['\uFEFFSELECT\r\n  0.35::float8\r\n;\r\n', 0.35],
    ["WITH waiting AS (SELECT * FROM jobs) SELECT ('{\"n\": 7}'::json ->> 'n') FROM waiting LIMIT 1", 7],
    ["SELECT extract(epoch FROM interval '90 s')", 90],
    ['VALUES (0)', 0],
    ['SELECT count(*) FROM jobs WHERE tenant = ${namespace}', 2],
    ["SELECT 'Infinity'::numeric", Number.POSITIVE_INFINITY],
  ];
  for (const [query, value] of cases) t.equal(await source.value({ query }), value, query);
  t.equal(source.pool.size, 1, 'all on one connection');
});

t.test('anything else is empty or an error, never zero', async (t) => {
  hasFields(t, await source.read({ query: 'SELECT max(id) FROM jobs WHERE false' }), { kind: 'empty', what: /NULL/ });
  hasFields(t, await source.read({ query: 'SELECT id FROM jobs WHERE false' }), { kind: 'empty', what: /no row/ });
  const cases: [string, RegExp][] = [
    ['SELECT generate_series(1, 1000000000)', /^BadResponse: .*several rows/],
    ['SELECT 1, 2', /^BadResponse: .*2 columns/],
    ['SELECT', /^BadResponse: .*0 columns/],
    ["SELECT ''", /other than a number/],
    ['SELECT true', /other than a number/],
    ['SELECT tenant FROM jobs WHERE id = 3', /other than a number/],
    ['SELECT tenant::int FROM jobs WHERE id = 3', /^QueryRejected: .*SQLSTATE 22P02/],
    ["SELECT repeat('1', 2000000)", /^LimitExceeded: .*1 MiB/],
    ['SELEKT 1', /syntax error/],
    ['SELECT count(*) FROM jbos', /no such table/],
    ['SELECT count(*) FROM pg_authid', /denied permission/],
    ['SELECT 1 / (id - 1) FROM jobs LIMIT 1', /divide by zero/],
  ];
  for (const [query, error] of cases) t.match(await source.error({ query }), error, query);
});

t.test('a query can only read', async (t) => {
  const writes = [
    'DELETE FROM jobs RETURNING 1',
    'WITH gone AS (DELETE FROM jobs RETURNING 1) SELECT count(*) FROM gone',
    'SELECT purge()',
    "SELECT nextval('jobs_id_seq')",
    'SELECT 1 INTO copied',
    'SELECT id FROM jobs LIMIT 1 FOR UPDATE',
    'SELECT 1; COMMIT; DELETE FROM jobs',
    'COMMIT',
    'DO $$ BEGIN DELETE FROM jobs; END $$',
    "SELECT length(set_config('transaction_read_only', 'off', true)) + purge()",
  ];
  for (const query of writes) t.match(await source.error({ query }), /^QueryRejected: .*write one SELECT/, query);
  t.strictSame(await server.sql("SELECT count(*)::int AS n, to_regclass('copied') FROM jobs", 'shop'), [
    { n: 3, to_regclass: null },
  ]);

  await source.value({ query: "SELECT length(set_config('search_path', 'nowhere', false)) FROM pg_advisory_lock(1)" });
  t.equal(await source.value(COUNT), 3, 'a setting does not reach the next query');
  t.strictSame(await server.sql("SELECT 1 FROM pg_locks WHERE locktype = 'advisory'"), [], 'nor does a lock stay');
});

t.test("the operator's backend is refused when its role could do more", async (t) => {
  const { user, password } = POSTGRES_ADMIN;
  await server.sql("CREATE ROLE deputy LOGIN NOINHERIT PASSWORD 'secret' IN ROLE pg_signal_backend");
  for (const backend of [
    withLogin(url, user, password, { owner: 'operator' }),
    withLogin(url, 'deputy', 'secret', { owner: 'operator' }),
  ]) {
    t.match(await source.error({ query: 'SELECT 1' }, { backend }), /^InvalidConfiguration: .*can administer/);
  }
  t.equal(await source.value(COUNT, { backend: withLogin(url, user, password) }), 3, "a tenant's own is its business");
});

t.test('the server cancels a slow query', async (t) => {
  const query = "SELECT length(set_config('statement_timeout', '0', true)) FROM pg_sleep(600)";
  t.match(await source.error({ query, statementTimeout: '200ms' }), /^QueryRejected: .*raise statementTimeout/);
  t.strictSame(await server.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"), []);
});

t.test("a placeholder's value stays text, as the server reads it", async (t) => {
  const name = fc.string({ unit: fc.constantFrom("'", '"', '$', '-', '/', '*', ';', ' ', 'e', 'é'), minLength: 1 });
  const noise = fc.constantFrom(
    '',
    "/* ' /* \" */ ' */",
    "-- it's\n",
    "$x$'$x$,",
    "E'\\'',",
    "E'a'\n'\\'',",
    "'\\',",
    '1 AS a$b$,',
  );
  const place = fc.constantFrom(
    '${target}',
    "'${target}'",
    "E'${target}'",
    '(SELECT json_object_keys(to_json(r)) FROM (SELECT 1 AS "${target}") r)',
  );
  const property = fc.asyncProperty(name, noise, place, async (value, before, written) => {
    const hex = Buffer.from(value).toString('hex');
    const query = `SELECT count(*) FROM (SELECT ${before} ${written} AS v) q WHERE encode(convert_to(v, 'UTF8'), 'hex') = '${hex}'`;
    const subject = { target: { apiVersion: 'apps/v1', kind: 'Deployment', name: value } };
    return (await source.value({ query }, { subject })) === 1;
  });
  await t.resolves(fc.assert(property, { seed: 8, numRuns: 200 }));
});

t.test('logins', async (t) => {
  t.match(
    await source.error(COUNT, { backend: withLogin(url, 'app', CANARY) }),
    /^SourceUnauthorized: .*refused the login/,
  );
  t.match(await source.error(COUNT, { backend: withLogin(`${url}2`, 'app', 'secret') }), /no such database/);
  t.equal(await source.value({ ...COUNT, address: `postgresql://app:secret@127.0.0.1:${server.port}/shop` }), 3);
});

t.test("the adapter's environment is not a tenant's login", async (t) => {
  const fresh = collecting(t, createPostgresCollector);
  const address = `postgres://app@127.0.0.1:${server.port}/shop`;
  const PGPASSFILE = scratchDirectory('pgpass').write('pgpass', '*:*:*:*:secret\n');
  t.teardown(() => {
    for (const name of Object.keys(process.env)) if (name.startsWith('PG')) delete process.env[name];
  });
  for (const env of [{ PGPASSFILE }, { PGPASSWORD: 'secret' }]) {
    Object.assign(process.env, env);
    t.match(await fresh.error({ ...COUNT, address }), /^SourceUnauthorized: .*wants a password/);
  }
  Object.assign(process.env, {
    PGOPTIONS: '-c search_path=nowhere',
    PGREPLICATION: 'true',
    PGSSLMODE: 'require',
    PGSSLNEGOTIATION: 'direct',
    PGDATABASE: 'shop',
    PGUSER: 'app',
  });
  t.equal(await fresh.value({ ...COUNT, address: address.replace('app', 'app:secret') }), 3);
  t.match(await fresh.error({ ...COUNT, address: `app:secret@127.0.0.1:${server.port}` }), /no such database/);
  t.match(await fresh.error({ ...COUNT, address: url }), /names no user/);
});

t.test('TLS', async (t) => {
  const query = 'SELECT ssl::int FROM pg_stat_ssl WHERE pid = pg_backend_pid()';
  const at = (address: string, tls?: object) => ({ backend: withLogin(address, 'app', 'secret', { tls }) });
  const tls = { ca: certificates.ca };
  t.equal(await source.value({ query }, at(url)), 1);
  t.equal(await source.value({ query }, at(`${url}?sslmode=disable`)), 0);
  t.equal(await source.value({ query }, at(url, tls)), 1);
  t.equal(await source.value({ query }, at(`${url}?sslmode=verify-full`, tls)), 1);
  t.match(await source.error({ query }, at(`${url}?sslmode=require`)), /not trusted/);
  t.match(await source.error({ query }, at(url, { ...tls, serverName: 'other.test' })), /another name/);
});

t.test('a hung connection', async (t) => {
  // Each session is a process in a group of its own, so the path to the server is what freezes.
  let frozen = false;
  const relay = await listenTcp(t, (client) => {
    const upstream = connect(server.port, '127.0.0.1').on('error', () => {});
    client.on('data', (chunk) => frozen || upstream.write(chunk)).on('close', () => upstream.destroy());
    upstream.pipe(client);
  });
  const freeze = () => {
    frozen = true;
    return () => void (frozen = false);
  };
  const relayed = collecting(
    t,
    createPostgresCollector,
    withLogin(`postgres://127.0.0.1:${relay.port}/shop`, 'app', 'secret'),
  );
  await survivesHang(t, { server: { ...server, freeze }, source: relayed, config: COUNT, expected: 3 });
  t.equal(relayed.pool.size, 1, 'the hung connections were closed');
});

t.test('a restart', (t) => survivesRestart(t, { server, source, config: COUNT, expected: 3 }));
