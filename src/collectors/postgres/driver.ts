import { once } from 'node:events';
import type { Socket } from 'node:net';
import type { Client } from 'pg';
import { invalidConfiguration, MetricError } from '../../support/errors.ts';
import type { Server } from '../connections/address.ts';
import type { Driver } from '../connections/pool.ts';
import type { Wire } from '../connections/wire.ts';
import { explainPostgres } from './failures.ts';
import { framedStream } from './frames.ts';

export interface PostgresServer extends Server {
  database: string;
}

/** Its length, then the code 80877103. */
const SSL_REQUEST = Buffer.from([0, 0, 0, 8, 4, 210, 22, 47]);

/** With one of these roles a mere SELECT reads files, ends sessions or creates replication slots. */
const POWERFUL_ROLES = `SELECT 1 FROM pg_catalog.pg_roles WHERE pg_catalog.pg_has_role(session_user, oid, 'MEMBER')
  AND (rolsuper OR rolreplication OR rolname IN
    ('pg_signal_backend', 'pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program'))`;

async function openSocket(wire: Wire, { tls, backend }: PostgresServer): Promise<Socket> {
  const socket = await wire.dial();
  if (!tls) return socket;
  socket.write(SSL_REQUEST);
  const answer = String(await once(socket, 'data', { signal: wire.closed }));
  if (answer === 'S') return wire.secure(socket);
  if (answer !== 'N') throw wire.garbled();
  throw new MetricError('SourceUnreachable', `${backend.name} does not offer TLS`, 'switch it on, or remove sslmode');
}

/** pg fills every setting that is missing or empty from PG* variables and ~/.pgpass, which are the operator's. */
async function createClient(socket: Socket, { backend, database }: PostgresServer): Promise<Client> {
  const { default: pg } = await import('pg');
  const { username = '', password = '' } = backend.auth?.type === 'basic' ? backend.auth : {};
  const settings = {
    stream: () => framedStream(socket),
    host: 'unused',
    port: 1,
    ssl: false,
    sslnegotiation: 'postgres' as const,
    user: username,
    database: database || username,
    password: () => {
      if (password !== '') return password;
      throw new MetricError('SourceUnauthorized', `${backend.name} wants a password`, 'use a backend that has one');
    },
    application_name: 'tidegauge',
    client_encoding: 'utf8',
    types: { getTypeParser: () => String },
  };
  const client = new pg.Client(settings);
  // These have no value that means "none".
  Object.assign(Reflect.get(client, 'connectionParameters') as object, { options: '', replication: '' });
  return client;
}

export const postgresDriver: Driver<Client, PostgresServer> = {
  name: 'postgres',
  maxMebibytes: 1,
  async open(wire, server) {
    const client = await createClient(await openSocket(wire, server), server);
    client.on('error', (error) => wire.close(error));
    await client.connect();
    if (server.backend.owner === 'operator' && (await client.query(POWERFUL_ROLES)).rows.length > 0) {
      throw invalidConfiguration(
        `the role of ${server.backend.name} can administer the server, so it is not lent to other namespaces' queries`,
        'ask the operator to use a role that may only SELECT',
      );
    }
    return client;
  },
  explain: (error, { backend }) => explainPostgres(error, backend.name),
};

/** Up to two rows of the query, as text. Nothing that it does outlasts the call. */
export async function readRows(client: Client, query: string, timeoutMs: number): Promise<(string | null)[][]> {
  await client.query(
    `BEGIN READ ONLY; SET LOCAL statement_timeout = ${timeoutMs}; SET LOCAL standard_conforming_strings = on;
     SET LOCAL cursor_tuple_fraction = 1`,
  );
  // The extended protocol takes one statement only, and a cursor only one that reads.
  const declaration = { text: `DECLARE tidegauge NO SCROLL CURSOR FOR\n${query}`, queryMode: 'extended' };
  await client.query(declaration);
  const { rows } = await client.query<(string | null)[]>({ text: 'FETCH 2 FROM tidegauge', rowMode: 'array' });
  // Advisory locks survive a rollback.
  await client.query('ROLLBACK; SELECT pg_catalog.pg_advisory_unlock_all()');
  return rows;
}
