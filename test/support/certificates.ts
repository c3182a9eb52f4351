import 'reflect-metadata';
import { KeyObject, randomBytes, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const DAY_MS = 86_400_000;

/** PEM, under the names that node:tls takes. */
export interface KeyPair {
  cert: string;
  key: string;
}

export interface CertificateRequest {
  commonName: string;
  /** Kubernetes reads these as groups. */
  organizations?: string[];
  /** DNS names and IP addresses. */
  hosts?: string[];
  /** By default `server` with hosts, and `client` without. */
  usage?: 'server' | 'client';
  notBefore?: Date;
  notAfter?: Date;
}

export interface Authority extends KeyPair {
  issue(request: CertificateRequest): Promise<KeyPair>;
}

async function sign(
  request: CertificateRequest,
  extensions: x509.Extension[],
  issuer?: { name: x509.Name; key: webcrypto.CryptoKey },
) {
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const organizations = (request.organizations ?? []).map((organization) => ({ O: [organization] }));
  const name = new x509.Name([...organizations, { CN: [request.commonName] }]);
  const certificate = await x509.X509CertificateGenerator.create({
    serialNumber: `01${randomBytes(8).toString('hex')}`,
    subject: name,
    issuer: issuer?.name ?? name,
    notBefore: request.notBefore ?? new Date(Date.now() - DAY_MS),
    notAfter: request.notAfter ?? new Date(Date.now() + 30 * DAY_MS),
    signingAlgorithm: ALGORITHM,
    publicKey: keys.publicKey,
    signingKey: issuer?.key ?? keys.privateKey,
    extensions,
  });
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString();
  return { pair: { cert: `${certificate.toString('pem')}\n`, key }, signer: { name, key: keys.privateKey } };
}

export async function createAuthority(commonName = 'test-ca'): Promise<Authority> {
  const { pair, signer } = await sign({ commonName }, [
    new x509.BasicConstraintsExtension(true, undefined, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.digitalSignature, true),
  ]);
  return {
    ...pair,
    async issue(request) {
      const { hosts, usage = hosts ? 'server' : 'client' } = request;
      const extensions: x509.Extension[] = [
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage[`${usage}Auth`]]),
      ];
      const names = hosts?.map((value) => ({ type: isIP(value) ? ('ip' as const) : ('dns' as const), value }));
      if (names) extensions.push(new x509.SubjectAlternativeNameExtension(names));
      return (await sign(request, extensions, signer)).pair;
    },
  };
}
