import type { Cancel } from '../../support/clock.ts';

/** PEM text. `cert` may be a chain, leaf first. */
export interface KeyPair {
  cert: string;
  key: string;
}

/** The serving certificate. A source is built with a first good pair, and only ever replaces it with another. */
export interface CertificateSource {
  current(): KeyPair;
  /** Called after `current` has changed. */
  subscribe(listener: () => void): Cancel;
  stop(): void;
}
