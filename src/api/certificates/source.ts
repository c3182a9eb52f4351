import type { Cancel } from '../../support/clock.ts';

/** Both are PEM text, and `cert` may be a chain with its leaf first. */
export interface KeyPair {
  cert: string;
  key: string;
}

/** The serving certificate. A source is built with a first good pair, and only ever replaces it with another. */
export interface CertificateSource {
  current(): KeyPair;
  /** The listener is called after `current` has changed. */
  subscribe(listener: () => void): Cancel;
  stop(): void;
}
