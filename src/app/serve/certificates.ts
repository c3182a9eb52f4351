import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type CertificateFiles, fileCertificates } from '../../api/certificates/files.ts';
import { ManagedCertificates, type ManagedOptions } from '../../api/certificates/managed.ts';
import type { CertificateSource } from '../../api/certificates/source.ts';
import { isDnsLabel } from '../../kube/names.ts';
import { type Flag, type Flags, UsageError } from '../../support/flags.ts';
import { readServerOptions } from './server-flags.ts';

const MIN_LIFETIME_MS = 10_000;
const MAX_LIFETIME_MS = 87_600 * 3_600_000;

export const certificateFlags: readonly Flag[] = [
  {
    name: 'cert-dir',
    value: 'DIR',
    help: 'without --tls-cert-file: serve apiserver.crt and apiserver.key, if they are there; nothing is written',
  },
  {
    name: 'service-name',
    value: 'NAME',
    default: 'tidegauge',
    help: "the adapter's Service, for a certificate of its own making, kept in the Secret NAME-certificates",
  },
  {
    name: 'certificate-lifetime',
    value: 'DURATION',
    default: '8760h',
    help: 'how long a certificate of its own making lasts; it is replaced after two thirds of that',
  },
];

export interface CertificateContext extends Pick<ManagedOptions, 'client' | 'watcher' | 'clock' | 'logger'> {
  flags: Flags;
  namespace: string;
  /** Ends the wait for an API server that does not answer. */
  signal?: AbortSignal;
}

function findCertificateFiles(directory: string | undefined): CertificateFiles | undefined {
  if (directory === undefined) return undefined;
  const files = { certFile: join(directory, 'apiserver.crt'), keyFile: join(directory, 'apiserver.key') };
  return existsSync(files.certFile) || existsSync(files.keyFile) ? files : undefined;
}

/** The operator's files where there are any, and otherwise a certificate that the replicas make for themselves. */
export async function startCertificates(context: CertificateContext): Promise<CertificateSource> {
  const { flags, namespace, signal, ...services } = context;
  const files = readServerOptions(flags).certificateFiles ?? findCertificateFiles(flags.text('cert-dir'));
  if (files) return fileCertificates(files, services);

  const name = flags.text('service-name')?.toLowerCase() ?? '';
  if (!isDnsLabel(name)) {
    throw new UsageError(`--service-name cannot be "${name}"; write the Service's name alone, such as tidegauge`);
  }
  const lifetimeMs = flags.duration('certificate-lifetime') ?? 0;
  if (lifetimeMs < MIN_LIFETIME_MS || lifetimeMs > MAX_LIFETIME_MS) {
    throw new UsageError('--certificate-lifetime is out of range; write a duration from 10s to 87600h');
  }
  const certificates = new ManagedCertificates({ ...services, service: { name, namespace }, lifetimeMs });
  const stop = (): void => certificates.stop();
  signal?.addEventListener('abort', stop);
  await certificates.start().finally(() => signal?.removeEventListener('abort', stop));
  return certificates;
}
