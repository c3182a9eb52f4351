import { X509Certificate } from 'node:crypto';
import type { DetailedPeerCertificate, TLSSocket } from 'node:tls';
import { parseCertificates } from '../../support/pem.ts';

const MAX_CHAIN_LENGTH = 6;
const CLIENT_PURPOSES = ['1.3.6.1.5.5.7.3.2', '2.5.29.37.0'];

/** The chain that a client sent. The handshake has proved only that the client holds the first certificate's key. */
export interface ClientCertificate {
  chain: X509Certificate[];
  commonName: string;
  organizations: string[];
}

export function parseBundle(pem: string): X509Certificate[] {
  const bundle = parseCertificates(pem);
  if (bundle.length === 0) throw new Error('it holds no PEM certificate');
  return bundle;
}

export function readClientCertificate(socket: TLSSocket): ClientCertificate | undefined {
  const leaf = socket.getPeerCertificate(true) as Partial<DetailedPeerCertificate> | null;
  const chain: X509Certificate[] = [];
  for (let link = leaf; link?.raw && chain.length < MAX_CHAIN_LENGTH; ) {
    chain.push(new X509Certificate(link.raw));
    link = link.issuerCertificate === link ? null : (link.issuerCertificate ?? null);
  }
  if (chain.length === 0) return undefined;
  return {
    chain,
    commonName: [leaf?.subject?.CN ?? ''].flat().at(-1) ?? '',
    organizations: [leaf?.subject?.O ?? []].flat(),
  };
}

function isUsable(certificate: X509Certificate, now: number): boolean {
  // Node calls the extended key usages `keyUsage`, and gives none for a certificate that may be used for anything.
  const purposes = certificate.keyUsage as string[] | undefined;
  if (purposes && !purposes.some((purpose) => CLIENT_PURPOSES.includes(purpose))) return false;
  return certificate.validFromDate.getTime() <= now && now <= certificate.validToDate.getTime();
}

function isIssuerOf(issuer: X509Certificate, certificate: X509Certificate): boolean {
  return issuer.ca && certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey);
}

/**
 * Returns the time, in epoch milliseconds, until which the bundle trusts the chain, or undefined if it does not.
 * The TLS stack cannot do this, because there are two bundles, and they can change after the handshake.
 */
export function verifyChain(
  chain: readonly X509Certificate[],
  bundle: readonly X509Certificate[],
  now: number,
): number | undefined {
  let until = Number.POSITIVE_INFINITY;
  for (const [index, certificate] of chain.entries()) {
    if (!isUsable(certificate, now)) return undefined;
    until = Math.min(until, certificate.validToDate.getTime());
    const anchor = bundle.find(
      (ca) => isUsable(ca, now) && (ca.raw.equals(certificate.raw) || isIssuerOf(ca, certificate)),
    );
    if (anchor) return Math.min(until, anchor.validToDate.getTime());
    const issuer = chain[index + 1];
    if (!issuer || !isIssuerOf(issuer, certificate)) return undefined;
  }
  return undefined;
}
