import { X509Certificate } from 'node:crypto';
import type { DetailedPeerCertificate, TLSSocket } from 'node:tls';
import { parseCertificates } from '../../support/pem.ts';

const MAX_CHAIN_LENGTH = 6;
const CLIENT_PURPOSES = ['1.3.6.1.5.5.7.3.2', '2.5.29.37.0'];

/** What a client showed in its handshake, where TLS proved that it holds the first certificate's key. */
export interface Presented {
  chain: X509Certificate[];
  commonName: string;
  organizations: string[];
}

export function parseBundle(pem: string): X509Certificate[] {
  const bundle = parseCertificates(pem);
  if (bundle.length === 0) throw new Error('it holds no PEM certificate');
  return bundle;
}

export function presentedBy(socket: TLSSocket): Presented | undefined {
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

function signed(issuer: X509Certificate, certificate: X509Certificate): boolean {
  return issuer.ca && certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey);
}

/**
 * Until when, in epoch milliseconds, the chain leads to the bundle; undefined if it does not now. The TLS stack cannot
 * do this: it knows one bundle where there are two, and judges only during the handshake, while bundles change later.
 */
export function trustedUntil(
  chain: readonly X509Certificate[],
  bundle: readonly X509Certificate[],
  now: number,
): number | undefined {
  let until = Number.POSITIVE_INFINITY;
  for (const [index, certificate] of chain.entries()) {
    if (!isUsable(certificate, now)) return undefined;
    until = Math.min(until, certificate.validToDate.getTime());
    const anchor = bundle.find(
      (ca) => isUsable(ca, now) && (ca.raw.equals(certificate.raw) || signed(ca, certificate)),
    );
    if (anchor) return Math.min(until, anchor.validToDate.getTime());
    const issuer = chain[index + 1];
    if (!issuer || !signed(issuer, certificate)) return undefined;
  }
  return undefined;
}
