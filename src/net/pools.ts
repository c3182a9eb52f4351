import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import { createSecureContext } from 'node:tls';
import type { Cancel, Clock } from '../support/clock.ts';
import { invalidConfiguration } from '../support/errors.ts';
import { fingerprint } from '../support/fingerprint.ts';
import { getOrCreate } from '../support/records.ts';
import type { Backend } from './backend.ts';
import { type TlsOptions, tlsOptions } from './material.ts';

export interface PoolKey {
  backend: Backend;
  secure: boolean;
  /** There can be thousands of pods, so their connections are not kept. */
  toPod: boolean;
  /** The proxy to tunnel through. It is set only for HTTPS. */
  tunnel: URL | undefined;
  egressRevision: number;
}

const IDLE_MS = 60_000;
const IDLE_SOCKETS_PER_HOST = 8;

function createAgent({ backend, secure, toPod, tunnel }: PoolKey, tls: TlsOptions): HttpAgent {
  // The timeout ends idle sockets and tunnels that never open. It leaves requests to their own deadlines.
  const options = { keepAlive: !toPod, maxFreeSockets: IDLE_SOCKETS_PER_HOST, timeout: IDLE_MS };
  if (!secure) return new HttpAgent(options);
  try {
    const secureContext = createSecureContext({ ca: tls.ca, cert: tls.cert, key: tls.key });
    return new HttpsAgent({ ...options, secureContext, ...(tunnel && { proxyEnv: { HTTPS_PROXY: tunnel.href } }) });
  } catch {
    const fix = 'give a PEM certificate and the unencrypted PEM key that belongs to it';
    throw invalidConfiguration(`the client certificate of ${backend.name} cannot be used`, fix);
  }
}

/** Keeps a separate connection pool for each backend and each version of its TLS files, and closes unused pools. */
export class Pools {
  readonly #clock: Clock;
  readonly #pools = new Map<string, { agent: HttpAgent; used: boolean }>();
  #cancelSweep: Cancel | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  agent(key: PoolKey): HttpAgent {
    const { backend, secure, toPod, tunnel, egressRevision } = key;
    const tls = secure ? tlsOptions(backend) : {};
    const id = [backend.fingerprint, secure && fingerprint(tls), toPod, tunnel?.href, egressRevision].join(' ');
    const pool = getOrCreate(this.#pools, id, () => ({ agent: createAgent(key, tls), used: true }));
    pool.used = true;
    this.#cancelSweep ??= this.#clock.after(IDLE_MS, () => this.#sweep());
    return pool.agent;
  }

  #sweep(): void {
    for (const [id, pool] of this.#pools) {
      if (!pool.used && Object.keys(pool.agent.sockets).length === 0) {
        pool.agent.destroy();
        this.#pools.delete(id);
      }
      pool.used = false;
    }
    this.#cancelSweep = this.#pools.size > 0 ? this.#clock.after(IDLE_MS, () => this.#sweep()) : undefined;
  }

  close(): void {
    this.#cancelSweep?.();
    this.#cancelSweep = undefined;
    for (const { agent } of this.#pools.values()) agent.destroy();
    this.#pools.clear();
  }
}
