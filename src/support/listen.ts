import { lookup } from 'node:dns/promises';
import type { AddressInfo } from 'node:net';
import type { FastifyInstance, RawServerBase } from 'fastify';

/** Listens on one address, or on every interface when there is no host, and resolves to the port. */
export async function listen<Server extends RawServerBase>(
  app: FastifyInstance<Server>,
  host: string | undefined,
  port: number,
): Promise<number> {
  // Given "localhost" or no host, Fastify would start a second server, which would have none of the first one's limits.
  await app.listen({ host: host ? (await lookup(host)).address : '', port });
  return (app.server.address() as AddressInfo).port;
}
