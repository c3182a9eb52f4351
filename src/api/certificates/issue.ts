import 'reflect-metadata';
import { KeyObject, randomBytes, webcrypto } from 'node:crypto';
import * as x509 from '@peculiar/x509';
import { type Generation, type ServiceAddress, serviceHost } from './generation.ts';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
// The date is fixed, so that a replica whose clock runs ahead cannot issue a certificate that is not valid yet.
const NOT_BEFORE = new Date('2020-01-01T00:00:00Z');

const newKeys = (): Promise<webcrypto.CryptoKeyPair> =>
  webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);

// The leading 01 keeps the serial number positive, as X.509 requires.
const newSerial = (): string => `01${randomBytes(15).toString('hex')}`;

/** Makes a CA, signs one serving certificate with it, and forgets the CA's key. */
export async function issue(service: ServiceAddress, expiresAt: number): Promise<Generation> {
  const [caKeys, keys] = await Promise.all([newKeys(), newKeys()]);
  const validity = { notBefore: NOT_BEFORE, notAfter: new Date(expiresAt), signingAlgorithm: ALGORITHM };
  const caSerial = newSerial();
  const ca = await x509.X509CertificateGenerator.createSelfSigned({
    ...validity,
    serialNumber: caSerial,
    name: `CN=tidegauge-ca-${caSerial.slice(2, 14)}`,
    keys: caKeys,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(caKeys.publicKey),
    ],
  });
  const names = [serviceHost(service), `${serviceHost(service)}.cluster.local`];
  const leaf = await x509.X509CertificateGenerator.create({
    ...validity,
    serialNumber: newSerial(),
    subject: 'CN=tidegauge',
    issuer: ca.subject,
    publicKey: keys.publicKey,
    signingKey: caKeys.privateKey,
    extensions: [
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension(names.map((value) => ({ type: 'dns', value }))),
      await x509.AuthorityKeyIdentifierExtension.create(caKeys.publicKey),
    ],
  });
  return {
    ca: `${ca.toString('pem')}\n`,
    cert: `${leaf.toString('pem')}\n`,
    key: KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}
