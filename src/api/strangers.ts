import type { Socket } from 'node:net';
import type { Cancel, Clock } from '../support/clock.ts';

export const STRANGER_LIFETIME_MS = 10_000;
export const MOST_STRANGERS = 256;
export const MOST_STRANGER_STREAMS = 1024;

interface Stranger {
  socket: Socket;
  streams: number;
  cancel: Cancel;
}

// The TCP socket and the TLS socket above it have only their peer's address in common.
const addressOf = ({ remoteAddress, remotePort }: Socket): string => `${remoteAddress} ${remotePort}`;

/**
 * Connections on which nobody has authenticated yet. They are few and short-lived, and a newcomer displaces the
 * oldest, so slow or flooding clients can neither fill the memory nor lock the API server out.
 */
export class Strangers {
  readonly #clock: Clock;
  readonly #waiting = new Map<string, Stranger>();
  #streams = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  arrive(socket: Socket): void {
    const address = addressOf(socket);
    const [oldest] = this.#waiting.keys();
    if (oldest !== undefined && this.#waiting.size >= MOST_STRANGERS) this.#drop(oldest);
    this.#forget(address);
    const cancel = this.#clock.after(STRANGER_LIFETIME_MS, () => this.#drop(address));
    this.#waiting.set(address, { socket, streams: 0, cancel });
    socket.once('close', () => this.#waiting.get(address)?.socket === socket && this.#forget(address));
  }

  /** Counts a request. Past the limit, the connection that has sent the most is dropped. */
  count(socket: Socket): void {
    const stranger = this.#waiting.size > 0 ? this.#waiting.get(addressOf(socket)) : undefined;
    if (!stranger) return;
    stranger.streams += 1;
    this.#streams += 1;
    if (this.#streams <= MOST_STRANGER_STREAMS) return;
    const [busiest] = [...this.#waiting].reduce((most, next) => (next[1].streams > most[1].streams ? next : most));
    this.#drop(busiest);
  }

  welcome(socket: Socket): void {
    if (this.#waiting.size > 0) this.#forget(addressOf(socket));
  }

  #drop(address: string): void {
    this.#waiting.get(address)?.socket.destroy();
    this.#forget(address);
  }

  #forget(address: string): void {
    const stranger = this.#waiting.get(address);
    stranger?.cancel();
    this.#streams -= stranger?.streams ?? 0;
    this.#waiting.delete(address);
  }
}
