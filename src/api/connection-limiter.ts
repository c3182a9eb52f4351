import type { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import type { Cancel, Clock } from '../support/clock.ts';

export const ANONYMOUS_TIMEOUT_MS = 10_000;
export const MAX_ANONYMOUS_CONNECTIONS = 256;
export const MAX_AUTHENTICATED_CONNECTIONS = 512;
export const MAX_HELD_BYTES = 32 * 2 ** 20;
/** This is about how much memory the objects of one request take. */
export const REQUEST_BYTES = 8192;

interface Connection {
  socket: Socket;
  heldBytes: number;
  cancelExpiry: Cancel;
}

// The TCP socket and the TLS socket above it have only their peer's address in common.
const peerAddress = ({ remoteAddress, remotePort }: Socket): string => `${remoteAddress} ${remotePort}`;

/**
 * Limits every connection but the front proxy's, so that slow or flooding clients can neither fill the memory nor lock
 * the API server out. A connection is anonymous until a request on it is authenticated. Each of the two pools has a
 * maximum size, past which its oldest connection is dropped, and both share one budget for unfinished requests.
 */
export class ConnectionLimiter {
  readonly #clock: Clock;
  readonly #anonymous = new Set<Connection>();
  readonly #authenticated = new Set<Connection>();
  readonly #byPeer = new Map<string, Connection>();
  readonly #byTlsSocket = new WeakMap<Socket, Connection | undefined>();
  #heldBytes = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Takes the TCP socket, so that a slow handshake counts too. The other methods take the TLS socket. */
  accept(socket: Socket): void {
    const address = peerAddress(socket);
    const cancelExpiry = this.#clock.after(ANONYMOUS_TIMEOUT_MS, () => this.#drop(connection));
    const connection: Connection = { socket, heldBytes: 0, cancelExpiry };
    this.#byPeer.set(address, connection);
    this.#addToPool(this.#anonymous, connection, MAX_ANONYMOUS_CONNECTIONS);
    socket.once('close', () => {
      this.#untrack(connection);
      if (this.#byPeer.get(address) === connection) this.#byPeer.delete(address);
    });
  }

  markAuthenticated(socket: Socket, isProxy: boolean): void {
    const connection = this.#findConnection(socket);
    if (!connection) return;
    if (isProxy) {
      this.#untrack(connection);
      this.#byTlsSocket.set(socket, undefined);
    } else if (this.#anonymous.delete(connection)) {
      connection.cancelExpiry();
      this.#addToPool(this.#authenticated, connection, MAX_AUTHENTICATED_CONNECTIONS);
    }
  }

  /** Counts bytes until `exchange` closes. Past the budget, the connection that holds the most is dropped. */
  hold(socket: Socket, bytes: number, exchange: EventEmitter): void {
    const connection = this.#findConnection(socket);
    if (!connection) return;
    this.#countBytes(connection, bytes);
    exchange.once('close', () => this.#countBytes(connection, -bytes));
    if (this.#heldBytes <= MAX_HELD_BYTES) return;
    const all = [...this.#anonymous, ...this.#authenticated];
    this.#drop(all.reduce((largest, next) => (next.heldBytes > largest.heldBytes ? next : largest), connection));
  }

  #findConnection(socket: Socket): Connection | undefined {
    if (!this.#byTlsSocket.has(socket)) this.#byTlsSocket.set(socket, this.#byPeer.get(peerAddress(socket)));
    return this.#byTlsSocket.get(socket);
  }

  #countBytes(connection: Connection, bytes: number): void {
    if (!this.#authenticated.has(connection) && !this.#anonymous.has(connection)) return;
    connection.heldBytes += bytes;
    this.#heldBytes += bytes;
  }

  #addToPool(pool: Set<Connection>, connection: Connection, maxSize: number): void {
    const [oldest] = pool;
    if (oldest && pool.size >= maxSize) this.#drop(oldest);
    pool.add(connection);
  }

  #drop(connection: Connection): void {
    connection.socket.destroy();
    this.#untrack(connection);
  }

  #untrack(connection: Connection): void {
    connection.cancelExpiry();
    this.#countBytes(connection, -connection.heldBytes);
    this.#anonymous.delete(connection);
    this.#authenticated.delete(connection);
  }
}
