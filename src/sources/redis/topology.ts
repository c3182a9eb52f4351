import { advertised } from '../../collectors/connections/address.ts';
import type { ConnectionPool } from '../../collectors/connections/pool.ts';
import { MetricError } from '../../support/errors.ts';
import { expectReply, getField, type RedisServer, redisDriver, type Send } from './driver.ts';
import { ErrorReply } from './resp.ts';

export interface Session {
  pool: ConnectionPool;
  signal: AbortSignal;
}

/** This is `runOnOwner` with its session and seed already given. */
export type RunOnOwner = <Result>(work: (send: Send) => Promise<Result>) => Promise<Result>;

const MAX_REDIRECTS = 5;
const REDIRECT = /^(MOVED|ASK) \d+ (.*):(\d+)$/;

/** Finds the server that holds the data. A sentinel is asked each time, so that a failover takes effect at once. */
export async function locateMaster({ pool, signal }: Session, server: RedisServer): Promise<RedisServer> {
  const { sentinel: name, backend } = server;
  if (name === undefined) return server;
  const address = await pool.use(redisDriver, server, signal, async (send) =>
    expectReply(await send('SENTINEL', 'get-master-addr-by-name', name)),
  );
  if (!Array.isArray(address)) {
    const what = `the sentinels of ${backend.name} watch no master called "${name}"`;
    throw new MetricError('SourceUnreachable', what, 'check the sentinel parameter of its address');
  }
  const master = { ...advertised(server, address[0], address[1]), sentinel: undefined };
  // HELLO tells the role as ROLE does, and needs no permission.
  const hello = await pool.use(redisDriver, master, signal, async (send) => expectReply(await send('HELLO', '2')));
  if (getField(hello, 'role') === 'master') return master;
  const what = `the server that the sentinels of ${backend.name} name is not a master`;
  throw new MetricError('SourceUnreachable', what, 'wait for the failover to end');
}

/** A slot that is being moved is served by its new owner only straight after ASKING. */
function withAsking(send: Send): Send {
  return async (...command) => (await Promise.all([send('ASKING'), send(...command)]))[1];
}

/** Runs commands on one key wherever a cluster keeps it. Redirects are followed each time, so no slot map goes stale. */
export async function runOnOwner<Result>(
  { pool, signal }: Session,
  seed: RedisServer,
  work: (send: Send) => Promise<Result>,
): Promise<Result> {
  let [server, migrating] = [seed, false];
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const outcome = await pool.use(redisDriver, server, signal, async (send) => {
      try {
        return { result: await work(migrating ? withAsking(send) : send) };
      } catch (error) {
        const redirect = error instanceof ErrorReply && REDIRECT.exec(error.message);
        if (!redirect) throw error;
        return redirect;
      }
    });
    if ('result' in outcome) return outcome.result;
    const [, kind, host, port] = outcome;
    // An empty host means the one that answered.
    [server, migrating] = [advertised(server, host || server.host, port), kind === 'ASK'];
  }
  const what = `${seed.backend.name} redirected more than ${MAX_REDIRECTS} times`;
  throw new MetricError('BadResponse', what, "check the cluster's health");
}
