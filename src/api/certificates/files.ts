import { createPrivateKey, X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import type { Clock } from '../../support/clock.ts';
import { errorMessage } from '../../support/errors.ts';
import { followFiles } from '../../support/follow-files.ts';
import type { Logger } from '../../support/logger.ts';
import type { CertificateSource, KeyPair } from './source.ts';

export interface CertificateFiles {
  certFile: string;
  keyFile: string;
}

/** Throws when the files do not hold a matching pair now. Later, a bad pair leaves the last good one in place. */
export function fileCertificates(
  { certFile, keyFile }: CertificateFiles,
  services: { clock: Clock; logger: Logger },
): CertificateSource {
  const listeners = new Set<() => void>();
  let pair: KeyPair;
  const stop = followFiles([certFile, keyFile], services, ([cert = '', key = '']) => {
    try {
      if (!new X509Certificate(cert).checkPrivateKey(createPrivateKey(key))) throw new Error('they do not match');
      createSecureContext({ cert, key, ca: [] });
    } catch (error) {
      throw new Error(`${certFile} and ${keyFile} must hold a PEM certificate and its key (${errorMessage(error)})`);
    }
    pair = { cert, key };
    for (const listener of listeners) listener();
  });
  return {
    current: () => pair,
    subscribe(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    stop,
  };
}
