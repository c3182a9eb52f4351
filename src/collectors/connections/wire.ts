import { once } from 'node:events';
import { connect, isIP, type Socket } from 'node:net';
import { type ConnectionOptions, connect as connectTls } from 'node:tls';
import { socketError } from '../../net/failures.ts';
import type { Egress } from '../../net/http.ts';
import { tlsOptions } from '../../net/material.ts';
import { MetricError } from '../../support/errors.ts';
import type { Server } from './address.ts';

export const CONNECT_TIMEOUT_MS = 5000;

/**
 * The socket of one connection. A tenant chooses who is at the other end, so the wire applies the egress policy, limits
 * what it receives, and turns whatever a driver throws while parsing into the end of this connection alone.
 */
export class Wire {
  readonly #egress: Egress;
  readonly #server: Server;
  readonly #maxMebibytes: number;
  readonly #life = new AbortController();
  readonly #sockets: Socket[] = [];
  #received = 0;

  constructor(egress: Egress, server: Server, maxMebibytes: number) {
    this.#egress = egress;
    this.#server = server;
    this.#maxMebibytes = maxMebibytes;
  }

  /** Aborts with the cause when the connection ends. */
  get closed(): AbortSignal {
    return this.#life.signal;
  }

  /** Before each use: the limit starts again, and the policy may have tightened since the connection was made. */
  renew(): void {
    this.#received = 0;
    const address = this.#sockets[0]?.remoteAddress;
    if (address) this.#egress.checkHost(this.#server.backend, address, this.#server.port);
  }

  async dial(): Promise<Socket> {
    const { backend, host, port } = this.#server;
    this.#egress.checkHost(backend, host, port);
    const lookup = this.#egress.lookup(backend, port);
    const socket = this.adopt(connect({ host, port, lookup, noDelay: true, timeout: CONNECT_TIMEOUT_MS }));
    socket.once('timeout', () => this.close(socketError({ code: 'ETIMEDOUT' }, backend.name)));
    await once(socket, 'connect', { signal: this.closed });
    return socket.setTimeout(0);
  }

  /** The address to give a driver that makes its own socket, which `adopt` must then get. */
  resolve(): Promise<string> {
    return this.#egress.resolve(this.#server.backend, this.#server.host, this.#server.port);
  }

  tlsOptions(): ConnectionOptions {
    const { backend, host } = this.#server;
    return { host, ...(!isIP(host) && { servername: host }), ...tlsOptions(backend) };
  }

  async secure(plain: Socket): Promise<Socket> {
    const socket = this.adopt(connectTls({ ...this.tlsOptions(), socket: plain }));
    await once(socket, 'secureConnect', { signal: this.closed });
    return socket;
  }

  adopt(socket: Socket): Socket {
    const emit = socket.emit.bind(socket);
    // Drivers parse inside their listeners, where an exception would end the process.
    socket.emit = (event: string, ...args: unknown[]): boolean => {
      try {
        if (event === 'data') this.#count(args[0] as Buffer);
        return emit(event, ...args);
      } catch (error) {
        this.close(error instanceof MetricError ? error : this.garbled());
        return true;
      }
    };
    socket.on('error', (error) => this.close(error));
    socket.on('close', () => this.close());
    this.#sockets.push(socket);
    if (this.closed.aborted) this.close();
    return socket;
  }

  #count(chunk: Buffer): void {
    this.#received += chunk.length;
    if (this.#received <= this.#maxMebibytes * 2 ** 20) return;
    const what = `${this.#server.backend.name} sent more than ${this.#maxMebibytes} MiB`;
    throw new MetricError('LimitExceeded', what, 'ask for less');
  }

  garbled(): MetricError {
    const what = `${this.#server.backend.name} answered in another protocol`;
    return new MetricError('BadResponse', what, 'check the port, and whether it speaks TLS');
  }

  close(cause: Error = socketError({ code: 'ECONNRESET' }, this.#server.backend.name)): void {
    this.#life.abort(cause);
    // Given an error, drivers fail what they were waiting for and cancel its timers.
    for (const socket of this.#sockets.toReversed()) socket.destroy(cause);
  }
}
