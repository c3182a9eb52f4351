import { createPrivateKey, X509Certificate } from 'node:crypto';
import { parseCertificates } from '../../support/pem.ts';

/** A serving certificate, its key and its CA, as PEM text. Each CA signs only this one certificate. */
export interface Generation {
  ca: string;
  cert: string;
  key: string;
}

export interface ServiceAddress {
  name: string;
  namespace: string;
}

/** The name that the API server expects in an aggregated API's certificate. */
export function serviceHost({ name, namespace }: ServiceAddress): string {
  return `${name}.${namespace}.svc`;
}

export function getExpiry({ cert }: { cert: string }): number {
  return new X509Certificate(cert).validToDate.getTime();
}

/** Checks that the certificate names the Service and matches the key. It does not check the expiry. */
export function canServe({ cert, key }: Generation, service: ServiceAddress): boolean {
  try {
    const leaf = new X509Certificate(cert);
    return leaf.checkPrivateKey(createPrivateKey(key)) && leaf.checkHost(serviceHost(service)) !== undefined;
  } catch {
    return false;
  }
}

/** Whether a CA in `bundle` signed a certificate of `chain`. */
export function isSignedBy(chain: string, bundle: string): boolean {
  try {
    const certificates = parseCertificates(chain);
    return parseCertificates(bundle).some((ca) => certificates.some((certificate) => certificate.verify(ca.publicKey)));
  } catch {
    return false;
  }
}
