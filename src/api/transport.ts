import { constants } from 'node:crypto';
import type { EventEmitter } from 'node:events';
import { STATUS_CODES } from 'node:http';
import { type Http2SecureServer, constants as http2Constants } from 'node:http2';
import type { Socket } from 'node:net';
import type { SecureContextOptions, SecureVersion } from 'node:tls';
import type { FastifyHttp2SecureOptions } from 'fastify';
import { type Cancel, type Clock, within } from '../support/clock.ts';
import type { CertificateSource } from './certificates/source.ts';
import { ConnectionLimiter, REQUEST_BYTES } from './connection-limiter.ts';
import { type App, getTlsSocket, JSON_TYPE, type Reply, type Request } from './http.ts';
import { StatusError, toStatus } from './status.ts';

export interface TransportSettings {
  minVersion?: SecureVersion;
  /** OpenSSL's names, joined with colons. */
  ciphers?: string;
  maxStreams?: number;
  disableHttp2?: boolean;
}

export const MAX_HEADER_BYTES = 65_536;
export const MAX_HEADERS = 1024;
export const DEFAULT_MAX_STREAMS = 1000;

const SESSION_MEGABYTES = 32;
/** This is longer than Go keeps an idle connection, so that the client is the one to close it. */
const IDLE_MS = 120_000;
const HTTP1_REQUEST_MS = 10_000;
const DRAIN_MS = 10_000;

function refuseMalformed(error: NodeJS.ErrnoException, socket: Socket): void {
  if (socket.writable && error.code?.startsWith('HPE_')) {
    const status = toStatus(
      error.code === 'HPE_HEADER_OVERFLOW'
        ? new StatusError(431, `the headers are over ${MAX_HEADER_BYTES} bytes long; shorten them`)
        : new StatusError(400, 'the request is not valid HTTP'),
    );
    const body = JSON.stringify(status);
    const headers = `content-type: ${JSON_TYPE}\r\ncontent-length: ${body.length}\r\nconnection: close`;
    socket.write(`HTTP/1.1 ${status.code} ${STATUS_CODES[status.code]}\r\n${headers}\r\n\r\n${body}`);
  }
  socket.destroy();
}

/** Node applies HTTP/2's limit on headers only once the client has acknowledged it, which a client need never do. */
function resetIfOversized({ httpVersionMajor, stream, rawHeaders }: Request['raw']): void {
  if (httpVersionMajor !== 2 || !stream.session?.pendingSettingsAck) return;
  const bytes = rawHeaders.reduce((total, text) => total + text.length, 0);
  if (bytes > MAX_HEADER_BYTES) stream.close(http2Constants.NGHTTP2_ENHANCE_YOUR_CALM);
}

/** Configures Fastify's server: TLS, HTTP/2 and HTTP/1.1, their limits, and the draining of connections. */
export class Transport {
  readonly limiter: ConnectionLimiter;
  readonly #certificates: CertificateSource;
  readonly #settings: TransportSettings;
  readonly #clock: Clock;
  readonly #sockets = new Set<Socket>();
  #unsubscribe: Cancel | undefined;
  #draining = false;

  constructor(certificates: CertificateSource, settings: TransportSettings, clock: Clock) {
    this.limiter = new ConnectionLimiter(clock);
    this.#certificates = certificates;
    this.#settings = settings;
    this.#clock = clock;
  }

  serverOptions(): FastifyHttp2SecureOptions<Http2SecureServer> {
    const { disableHttp2, maxStreams } = this.#settings;
    return {
      http2: true,
      https: {
        ...this.#secureContext(),
        allowHTTP1: true,
        ...(disableHttp2 && { ALPNCallback: () => 'http/1.1' }),
        // The Authenticator verifies client certificates.
        requestCert: true,
        rejectUnauthorized: false,
        noDelay: true,
        maxHeaderListPairs: MAX_HEADERS,
        maxSessionMemory: SESSION_MEGABYTES,
        settings: { maxConcurrentStreams: maxStreams || DEFAULT_MAX_STREAMS, maxHeaderListSize: MAX_HEADER_BYTES },
      },
      connectionTimeout: IDLE_MS,
      http2SessionTimeout: IDLE_MS,
      return503OnClosing: false,
      clientErrorHandler: refuseMalformed,
    };
  }

  /** Takes the app that was made with `serverOptions`, before it has any routes. */
  attach(app: App): void {
    const { server } = app;
    // Fastify sets no HTTP/1.1 limits on an HTTP/2 server.
    Object.assign(server, {
      maxHeaderSize: MAX_HEADER_BYTES,
      headersTimeout: HTTP1_REQUEST_MS,
      requestTimeout: HTTP1_REQUEST_MS,
      connectionsCheckingInterval: HTTP1_REQUEST_MS,
    });
    this.#unsubscribe = this.#certificates.subscribe(() => server.setSecureContext(this.#secureContext()));
    server.on('connection', (socket: Socket) => {
      this.#sockets.add(socket);
      socket.once('close', () => this.#sockets.delete(socket));
      this.limiter.accept(socket);
    });
    server.on('session', (session) => this.#draining && session.close());
    // This is no hook, because the limits must also cover a request whose URL the router refuses.
    server.prependListener('request', (request, response) => {
      resetIfOversized(request);
      this.#hold(request, response, REQUEST_BYTES);
    });
    app.addHook('onSend', ({ raw }, reply, payload, done) => {
      if (this.#draining && raw.httpVersionMajor !== 2) void reply.header('connection', 'close');
      if (typeof payload === 'string') this.#hold(raw, reply.raw, payload.length);
      done();
    });
  }

  /** Stops accepting, tells clients to go elsewhere, and lets the requests under way finish. */
  async close(app: App): Promise<void> {
    this.#unsubscribe?.();
    this.#draining = true;
    await within(this.#clock, DRAIN_MS, app.close());
    for (const socket of this.#sockets) socket.destroy();
  }

  #secureContext(): SecureContextOptions {
    return {
      ...this.#certificates.current(),
      ca: [],
      minVersion: this.#settings.minVersion ?? 'TLSv1.2',
      ciphers: this.#settings.ciphers,
      // A resumed session does not show the client's chain again, and a renegotiated one could change it.
      secureOptions: constants.SSL_OP_NO_TICKET | constants.SSL_OP_NO_RENEGOTIATION,
    };
  }

  #hold(request: Request['raw'], response: Reply['raw'], bytes: number): void {
    const socket = getTlsSocket(request);
    const exchange: EventEmitter = request.httpVersionMajor === 2 ? request.stream : response;
    if (socket) this.limiter.hold(socket, bytes, exchange);
  }
}
