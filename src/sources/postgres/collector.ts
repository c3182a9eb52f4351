import { unescape as decode } from 'node:querystring';
import schema from '../../../schemas/collectors/postgres.json' with { type: 'json' };
import type { Collector, Reading } from '../../collectors/collector.ts';
import {
  chooseSocketBackend,
  failOver,
  parseServers,
  type SocketDialect,
} from '../../collectors/connections/address.ts';
import type { ConnectionPool } from '../../collectors/connections/pool.ts';
import { MAX_TIMEOUT_MS } from '../../collectors/timeouts.ts';
import type { PostgresConfig } from '../../generated/postgres.ts';
import type { Backend } from '../../net/backend.ts';
import { durationOr } from '../../support/duration.ts';
import { atPath, invalidConfiguration, MetricError } from '../../support/errors.ts';
import { parseNumber } from '../../support/numbers.ts';
import { type PostgresRequest, type PostgresServer, postgresDriver, readRows } from './driver.ts';
import { expandSql } from './sql.ts';
import { parseSslMode } from './sslmode.ts';

/** This extra time for connecting lets the server's timeout, which has the clearer message, fire before ours. */
const MARGIN_MS = 5000;
export const DIALECT: SocketDialect = {
  schemes: { postgres: { port: 5432, tls: false }, postgresql: { port: 5432, tls: false } },
  example: 'postgres://user@host:5432/database',
  parameters: ['sslmode'],
  logins: ['basic'],
};

function readSettings(url: URL, backend: Backend): Pick<PostgresServer, 'database' | 'attempts'> {
  const { name, auth } = backend;
  const attempts = parseSslMode(url, backend);
  const [user, database] = [auth?.type === 'basic' ? auth.username : '', decode(url.pathname.slice(1))];
  if (user === '')
    throw invalidConfiguration(`${name} names no user`, `set auth.basic.username, or write ${DIALECT.example}`);
  // A NUL would end the name early, and start another setting of the session.
  if (`${user}${database}`.includes('\0')) throw invalidConfiguration(`a name in ${name} has a NUL`, 'remove it');
  return { database, attempts };
}

function toReading(rows: (string | null)[][]): Reading {
  const fix = 'wrap it in coalesce(..., 0)';
  const [row, second] = rows;
  if (!row) return { kind: 'empty', what: 'the query returned no row', fix };
  if (second) throw new MetricError('BadResponse', 'the query returned several rows', 'aggregate them, as with sum()');
  if (row.length !== 1) throw new MetricError('BadResponse', `the query returned ${row.length} columns`, 'select one');
  if (typeof row[0] !== 'string') return { kind: 'empty', what: 'the query returned NULL', fix };
  const value = parseNumber(row[0]);
  if (value !== undefined) return { kind: 'value', value };
  const cast = 'cast it to numeric; for an interval, use extract(epoch from ...)';
  throw new MetricError('BadResponse', 'the query returned something other than a number', cast);
}

export function createPostgresCollector(pool: ConnectionPool): Collector<PostgresConfig, PostgresRequest> {
  return {
    name: 'postgres',
    schema,
    registrations: [{ type: 'External', name: 'postgres' }],

    plan(config, context) {
      const backend = chooseSocketBackend(config.address, context, DIALECT, readSettings);
      const statementTimeoutMs = Math.ceil(durationOr(config.statementTimeout, 0));
      if (statementTimeoutMs === 0 || statementTimeoutMs > MAX_TIMEOUT_MS) {
        throw invalidConfiguration('statementTimeout is out of range', 'write a duration from 1ms to 2m', {
          path: ['statementTimeout'],
        });
      }
      const query = atPath(['query'], () => expandSql(config.query.trim(), context.subject));
      if (query === '' || query.includes('\0')) {
        throw invalidConfiguration('query is blank or has a NUL', 'write a SELECT that returns one number', {
          path: ['query'],
        });
      }
      const timeoutMs = Math.min(Math.max(statementTimeoutMs, MARGIN_MS) + MARGIN_MS, MAX_TIMEOUT_MS);
      const request = { query, statementTimeoutMs, rowSecurity: config.rowSecurity };
      return { backend, request, description: query, defaults: { timeoutMs } };
    },

    async collect(request, context) {
      const rows = await failOver(parseServers(context.backend, DIALECT, readSettings), context, (server) =>
        pool.use(postgresDriver, server, context.signal, (client) => readRows(client, request)),
      );
      return toReading(rows);
    },
  };
}
