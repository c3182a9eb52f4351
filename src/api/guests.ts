import type { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import type { Cancel, Clock } from '../support/clock.ts';

export const STRANGER_LIFETIME_MS = 10_000;
export const MOST_STRANGERS = 256;
export const MOST_MEMBERS = 512;
export const MOST_HELD_BYTES = 32 * 2 ** 20;
/** About what the objects of one request weigh. */
export const REQUEST_BYTES = 8192;

interface Guest {
  socket: Socket;
  heldBytes: number;
  cancelExpiry: Cancel;
}

// The TCP socket and the TLS socket above it have only their peer's address in common.
const addressOf = ({ remoteAddress, remotePort }: Socket): string => `${remoteAddress} ${remotePort}`;

/**
 * Every connection but the front proxy's: strangers, on which nobody has authenticated yet, and members. Each kind is
 * limited in number, with a newcomer displacing the oldest, and all share one budget for unfinished requests. So slow
 * or flooding clients can neither fill the memory nor lock the API server out.
 */
export class Guests {
  readonly #clock: Clock;
  readonly #strangers = new Set<Guest>();
  readonly #members = new Set<Guest>();
  readonly #arriving = new Map<string, Guest>();
  readonly #secured = new WeakMap<Socket, Guest | undefined>();
  #heldBytes = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Takes the TCP socket; the other methods take the TLS socket. */
  arrive(socket: Socket): void {
    const address = addressOf(socket);
    const cancelExpiry = this.#clock.after(STRANGER_LIFETIME_MS, () => this.#drop(guest));
    const guest: Guest = { socket, heldBytes: 0, cancelExpiry };
    this.#arriving.set(address, guest);
    this.#join(this.#strangers, guest, MOST_STRANGERS);
    socket.once('close', () => {
      this.#forget(guest);
      if (this.#arriving.get(address) === guest) this.#arriving.delete(address);
    });
  }

  authenticated(socket: Socket, isProxy: boolean): void {
    const guest = this.#guestOn(socket);
    if (!guest) return;
    if (isProxy) {
      this.#forget(guest);
      this.#secured.set(socket, undefined);
    } else if (this.#strangers.delete(guest)) {
      guest.cancelExpiry();
      this.#join(this.#members, guest, MOST_MEMBERS);
    }
  }

  /** Counts bytes until `exchange` closes. Past the budget, the connection that holds the most is dropped. */
  hold(socket: Socket, bytes: number, exchange: EventEmitter): void {
    const guest = this.#guestOn(socket);
    if (!guest) return;
    this.#add(guest, bytes);
    exchange.once('close', () => this.#add(guest, -bytes));
    if (this.#heldBytes <= MOST_HELD_BYTES) return;
    const all = [...this.#strangers, ...this.#members];
    this.#drop(all.reduce((most, next) => (next.heldBytes > most.heldBytes ? next : most), guest));
  }

  #guestOn(socket: Socket): Guest | undefined {
    if (!this.#secured.has(socket)) this.#secured.set(socket, this.#arriving.get(addressOf(socket)));
    return this.#secured.get(socket);
  }

  #add(guest: Guest, bytes: number): void {
    if (!this.#members.has(guest) && !this.#strangers.has(guest)) return;
    guest.heldBytes += bytes;
    this.#heldBytes += bytes;
  }

  #join(kind: Set<Guest>, guest: Guest, most: number): void {
    const [oldest] = kind;
    if (oldest && kind.size >= most) this.#drop(oldest);
    kind.add(guest);
  }

  #drop(guest: Guest): void {
    guest.socket.destroy();
    this.#forget(guest);
  }

  #forget(guest: Guest): void {
    guest.cancelExpiry();
    this.#add(guest, -guest.heldBytes);
    this.#strangers.delete(guest);
    this.#members.delete(guest);
  }
}
