import t from 'tap';
import { createPostgresCollector } from '../../../src/sources/postgres/collector.ts';
import { collecting, withLogin } from '../../support/queues/collecting.ts';
import { startPostgres } from '../../support/queues/postgres.ts';

const server = await startPostgres(t);
await server.sql(
  `CREATE ROLE stranger LOGIN PASSWORD 'secret'; CREATE ROLE shop LOGIN PASSWORD 'secret';
   CREATE ROLE auditor LOGIN BYPASSRLS PASSWORD 'secret';
   CREATE TABLE jobs (tenant text); INSERT INTO jobs VALUES ('shop'), ('shop'), ('other');
   ALTER TABLE jobs ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON jobs TO shop USING (tenant = current_user);
   CREATE VIEW waiting WITH (security_invoker) AS SELECT * FROM jobs;
   CREATE FUNCTION backlog() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM jobs); END';
   GRANT SELECT ON jobs, waiting TO PUBLIC`,
);
const source = collecting(t, createPostgresCollector);
const as = (user: string) => ({ backend: withLogin(`postgres://127.0.0.1:${server.port}/postgres`, user, 'secret') });
const query = 'SELECT count(*) FROM jobs';
const HIDDEN = /^QueryRejected: .*row-level security.*set rowSecurity/;

t.test('rows that the role cannot see are an error, not a smaller count', async (t) => {
  for (const each of [query, 'SELECT count(*) FROM waiting', 'SELECT backlog()']) {
    t.match(await source.error({ query: each }, as('stranger')), HIDDEN, each);
  }
  t.match(await source.error({ query }, as('shop')), HIDDEN);
  t.equal(await source.value({ query }, as('auditor')), 3);
  t.match(await source.error({ query: 'SELECT count(*) FROM pg_authid' }, as('shop')), /denied permission/);
});

t.test('rowSecurity accepts what the policies show, for that query alone', async (t) => {
  t.equal(await source.value({ query, rowSecurity: true }, as('shop')), 2);
  t.match(await source.error({ query }, as('shop')), HIDDEN);
  t.equal(await source.value({ query, rowSecurity: true }, as('stranger')), 0);
});
