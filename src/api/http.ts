import type { Http2SecureServer } from 'node:http2';
import type { TLSSocket } from 'node:tls';
import type { FastifyInstance, FastifyReply, FastifyRequest, RouteGenericInterface } from 'fastify';
import type { Caller } from './auth/caller.ts';

export type App = FastifyInstance<Http2SecureServer>;
export type Request<Route extends RouteGenericInterface = RouteGenericInterface> = FastifyRequest<
  Route,
  Http2SecureServer
>;
export type Reply = FastifyReply<RouteGenericInterface, Http2SecureServer>;

export const JSON_TYPE = 'application/json';

/** Returns the same object for every request of a connection, and undefined once an HTTP/2 stream has closed. */
export function getTlsSocket(raw: Request['raw']): TLSSocket | undefined {
  if (raw.httpVersionMajor !== 2) return raw.socket as TLSSocket;
  return raw.stream.closed ? undefined : (raw.stream.session?.socket as TLSSocket | undefined);
}

declare module 'fastify' {
  interface FastifyRequest {
    /** Set by the authentication hook, on every route but the probes. */
    caller: Caller;
  }
}
