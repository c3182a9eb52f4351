import { constants } from 'node:crypto';
import { once } from 'node:events';
import { STATUS_CODES } from 'node:http';
import {
  createSecureServer,
  type Http2SecureServer,
  Http2ServerRequest,
  Http2ServerResponse,
  constants as http2Constants,
  type IncomingHttpHeaders,
  type ServerHttp2Session,
  type ServerHttp2Stream,
} from 'node:http2';
import type { AddressInfo, Socket } from 'node:net';
import type { SecureContextOptions, SecureVersion, TLSSocket } from 'node:tls';
import { type Cancel, type Clock, within } from '../support/clock.ts';
import type { CertificateSource } from './certificates/source.ts';
import { ConnectionLimiter, REQUEST_BYTES } from './connection-limiter.ts';
import { type JsonResponse, StatusError, toStatusResponse } from './status.ts';

export interface TransportSettings {
  minVersion?: SecureVersion;
  /** OpenSSL's names, joined with colons. */
  ciphers?: string;
  maxStreams?: number;
  disableHttp2?: boolean;
}

export interface Handlers {
  /** Answers an HTTP/2 GET with no request object made for it, or returns undefined to leave it to `route`. */
  shortcut(
    socket: TLSSocket,
    headers: IncomingHttpHeaders,
    rawHeaders: string[],
  ): JsonResponse | Promise<JsonResponse> | undefined;
  route(request: Http2ServerRequest, response: Http2ServerResponse): void;
}

export const MAX_HEADER_BYTES = 65_536;
export const MAX_HEADERS = 1024;
export const DEFAULT_MAX_STREAMS = 1000;
export const JSON_HEADERS = { 'content-type': 'application/json', 'x-content-type-options': 'nosniff' } as const;

const SESSION_MEGABYTES = 32;
/** Longer than Go keeps an idle connection, so that it is the client that closes one. */
const IDLE_MS = 120_000;
const HTTP1_REQUEST_MS = 10_000;
const DRAIN_MS = 10_000;

const { NGHTTP2_ENHANCE_YOUR_CALM } = http2Constants;
const ignore = (): void => {};

function tryShortcut(
  handlers: Handlers,
  ...request: Parameters<Handlers['shortcut']>
): ReturnType<Handlers['shortcut']> {
  try {
    return request[1][':method'] === 'GET' ? handlers.shortcut(...request) : undefined;
  } catch {
    // The route meets the same failure, and has a handler for it. Here it would end the process.
    return undefined;
  }
}

function refuseMalformed(error: NodeJS.ErrnoException, socket: Socket): void {
  if (socket.writable && error.code?.startsWith('HPE_')) {
    const { code, body } = toStatusResponse(
      error.code === 'HPE_HEADER_OVERFLOW'
        ? new StatusError(431, `the headers are over ${MAX_HEADER_BYTES} bytes long; shorten them`)
        : new StatusError(400, 'the request is not valid HTTP'),
    );
    const headers = `content-type: application/json\r\ncontent-length: ${body.length}\r\nconnection: close`;
    socket.write(`HTTP/1.1 ${code} ${STATUS_CODES[code]}\r\n${headers}\r\n\r\n${body}`);
  }
  socket.destroy();
}

/** TLS, HTTP/2 and HTTP/1.1, their limits, and the draining of connections. */
export class Transport {
  readonly server: Http2SecureServer;
  readonly limiter: ConnectionLimiter;
  readonly #clock: Clock;
  readonly #sockets = new Set<Socket>();
  readonly #sessions = new Set<ServerHttp2Session>();
  readonly #unsubscribe: Cancel;
  #draining = false;

  constructor(certificates: CertificateSource, settings: TransportSettings, clock: Clock) {
    const context = (): SecureContextOptions => ({
      ...certificates.current(),
      ca: [],
      minVersion: settings.minVersion ?? 'TLSv1.2',
      ciphers: settings.ciphers,
      // A resumed session does not show the client's chain again, and a renegotiated one could change it.
      secureOptions: constants.SSL_OP_NO_TICKET | constants.SSL_OP_NO_RENEGOTIATION,
    });
    this.#clock = clock;
    this.limiter = new ConnectionLimiter(clock);
    this.server = createSecureServer({
      ...context(),
      allowHTTP1: true,
      ...(settings.disableHttp2 && { ALPNCallback: () => 'http/1.1' }),
      // The Authenticator judges client certificates.
      requestCert: true,
      rejectUnauthorized: false,
      noDelay: true,
      maxHeaderListPairs: MAX_HEADERS,
      maxSessionMemory: SESSION_MEGABYTES,
      settings: {
        maxConcurrentStreams: settings.maxStreams || DEFAULT_MAX_STREAMS,
        maxHeaderListSize: MAX_HEADER_BYTES,
      },
    });
    Object.assign(this.server, {
      maxHeaderSize: MAX_HEADER_BYTES,
      headersTimeout: HTTP1_REQUEST_MS,
      requestTimeout: HTTP1_REQUEST_MS,
      connectionsCheckingInterval: HTTP1_REQUEST_MS,
      timeout: IDLE_MS,
    });
    this.#unsubscribe = certificates.subscribe(() => this.server.setSecureContext(context()));
  }

  /** Resolves to the port. */
  async listen(host: string, port: number, handlers: Handlers): Promise<number> {
    const { server } = this;
    server.on('connection', (socket: Socket) => {
      this.#sockets.add(socket);
      socket.once('close', () => this.#sockets.delete(socket));
      this.limiter.accept(socket);
    });
    server.removeAllListeners('clientError').on('clientError', refuseMalformed);
    server.on('request', (request, response) => {
      if (this.#draining) response.setHeader('connection', 'close');
      response.once('finish', () => this.#draining && request.socket.end());
      this.limiter.hold(request.socket, REQUEST_BYTES, response);
      handlers.route(request, response);
    });
    // Listening for requests makes Node wrap every HTTP/2 stream too, which is the cost that the shortcut avoids.
    server.removeAllListeners('stream');
    server.on('session', (session) => this.#serve(session, handlers));
    await once(server.listen(port, host), 'listening');
    return (server.address() as AddressInfo).port;
  }

  /** Stops accepting, tells clients to go elsewhere, and lets the requests under way finish. */
  async close(): Promise<void> {
    this.#unsubscribe();
    this.#draining = true;
    const closed = new Promise((resolve) => this.server.close(resolve));
    for (const session of this.#sessions) session.close();
    await within(this.#clock, DRAIN_MS, closed);
    for (const socket of this.#sockets) socket.destroy();
  }

  #respond(socket: TLSSocket, stream: ServerHttp2Stream, { code, body }: JsonResponse): void {
    if (stream.destroyed || stream.closed) return;
    stream.respond({ ':status': code, ...JSON_HEADERS });
    stream.end(body);
    this.limiter.hold(socket, REQUEST_BYTES + body.length, stream);
  }

  #serve(session: ServerHttp2Session, handlers: Handlers): void {
    const socket = session.socket as TLSSocket;
    this.#sessions.add(session);
    session.once('close', () => this.#sessions.delete(session));
    session.on('stream', (stream: ServerHttp2Stream, headers: IncomingHttpHeaders, _flags: number, raw: string[]) => {
      stream.on('error', ignore);
      // Node applies the limit only once the client has acknowledged it.
      if (session.pendingSettingsAck && raw.reduce((bytes, text) => bytes + text.length, 0) > MAX_HEADER_BYTES) {
        return stream.close(NGHTTP2_ENHANCE_YOUR_CALM);
      }
      const response = tryShortcut(handlers, socket, headers, raw);
      if (response && !(response instanceof Promise)) return this.#respond(socket, stream, response);
      this.limiter.hold(socket, REQUEST_BYTES, stream);
      if (response) void response.then((late) => this.#respond(socket, stream, late));
      else handlers.route(new Http2ServerRequest(stream, headers, {}, raw), new Http2ServerResponse(stream));
    });
    if (this.#draining) session.close();
  }
}
