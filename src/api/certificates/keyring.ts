import type { KubeObject, V1Secret } from '../../kube/objects.ts';
import { canServe, type Generation, getExpiry, isSignedBy, type ServiceAddress } from './generation.ts';

export const FORMAT_ANNOTATION = 'tidegauge.dev/certificate-format';
export const FORMAT = '1';

/**
 * The contents of the Secret. A rotation has three steps: `next` is added, it becomes `current`, and the CA that it
 * replaced is dropped. The API server trusts every CA here, so replicas may safely be one step apart.
 */
export interface Keyring {
  current: Generation;
  next?: Generation;
  previousCa?: string;
}

export type Secret = KubeObject<V1Secret>;

export function getSecretName(service: ServiceAddress): string {
  return `${service.name}-certificates`;
}

export function toCaBundle({ current, next, previousCa }: Keyring): string {
  return [previousCa, current.ca, next?.ca].join('');
}

/** A Secret that a person or a later release wrote is not managed: it is served, but never changed. */
export function isManaged(secret: Secret): boolean {
  return secret.metadata.annotations?.[FORMAT_ANNOTATION] === FORMAT;
}

/** Undefined when the Secret holds no certificate that this Service can use. */
export function readKeyring(secret: Secret, service: ServiceAddress): Keyring | undefined {
  const text = (key: string): string => Buffer.from(secret.data?.[key] ?? '', 'base64').toString();
  const read = (prefix: string): Generation | undefined => {
    const generation = { ca: text(`${prefix}ca.crt`), cert: text(`${prefix}tls.crt`), key: text(`${prefix}tls.key`) };
    return canServe(generation, service) && isSignedBy(generation.cert, generation.ca) ? generation : undefined;
  };
  const current = read('');
  return current && { current, next: read('next-'), previousCa: text('previous-ca.crt') || undefined };
}

export function toSecretData({ current, next, previousCa }: Keyring): Record<string, string> {
  const texts = {
    'ca.crt': current.ca,
    'tls.crt': current.cert,
    'tls.key': current.key,
    'next-ca.crt': next?.ca,
    'next-tls.crt': next?.cert,
    'next-tls.key': next?.key,
    'previous-ca.crt': previousCa,
  };
  return Object.fromEntries(
    Object.entries(texts).flatMap(([key, text]) => (text ? [[key, Buffer.from(text).toString('base64')]] : [])),
  );
}

export interface RotationState {
  now: number;
  lifetimeMs: number;
  /** Whether the APIServices have carried this keyring's CAs for long enough that every API server knows them. */
  settled: boolean;
}

/** Returns the keyring after the next step of the rotation, or undefined when no step is due. */
export async function rotate(
  { current, next, previousCa }: Keyring,
  { now, lifetimeMs, settled }: RotationState,
  issue: () => Promise<Generation>,
): Promise<Keyring | undefined> {
  const remainingMs = getExpiry(current) - now;
  if (next) return settled || remainingMs <= 0 ? { current: next, previousCa: current.ca } : undefined;
  if (remainingMs < lifetimeMs / 3) return { current, previousCa, next: await issue() };
  return previousCa && settled ? { current } : undefined;
}
