import { invalidConfiguration, MetricError } from '../support/errors.ts';
import { awsRegionInHost } from './aws.ts';
import type { AwsKeys, Backend, BackendAuth } from './backend.ts';
import { makeBackend } from './make-backend.ts';
import type { Exchange } from './transport.ts';

export type SigV4 = Extract<BackendAuth, { type: 'sigv4' }>;
export type AwsIdentity = () => Promise<AwsKeys>;

/** The AWS SDK's default chain, which covers IRSA and EKS Pod Identity and renews keys before they expire. */
export function podAwsIdentity(): AwsIdentity {
  let chain: Promise<AwsIdentity> | undefined;
  return async () => {
    chain ??= import('@aws-sdk/credential-provider-node').then(({ defaultProvider }) => defaultProvider());
    try {
      return await (await chain)();
    } catch {
      const fix = "ask the operator to give the adapter's ServiceAccount a role, by IRSA or EKS Pod Identity";
      throw new MetricError('SourceUnauthorized', 'the adapter could not get AWS credentials', fix);
    }
  };
}

/** Returns a copy of the backend that signs for this service, with its own keys and region if it has them. */
export function withSigV4(backend: Backend, { service, region }: { service: string; region?: string }): Backend {
  const own = backend.auth?.type === 'sigv4' ? backend.auth : undefined;
  return makeBackend({ ...backend, auth: { type: 'sigv4', keys: own?.keys, region: own?.region ?? region, service } });
}

/** The request's headers with a signature among them. */
export async function signedHeaders(
  { backend, url, method, headers, body }: Exchange,
  auth: SigV4 & { keys: AwsKeys },
  now: number,
): Promise<Record<string, string>> {
  const region = auth.region ?? awsRegionInHost(url.hostname);
  if (!region) throw invalidConfiguration(`${backend.name} names no AWS region`, 'set auth.sigv4.region');
  const { default: aws4 } = await import('aws4');
  const date = new Date(now).toISOString().replace(/[:-]|\.\d+/g, '');
  const request = { host: url.host, path: url.pathname + url.search, method, body, region };
  const signed = aws4.sign(
    { ...request, service: auth.service ?? 'aps', headers: { ...headers, 'X-Amz-Date': date } },
    auth.keys,
  );
  // The query goes out escaped as it was signed: servers differ on whether "+" is a space.
  url.search = signed.path?.split('?')[1] ?? '';
  return Object.fromEntries(
    Object.entries(signed.headers ?? {}).map(([name, value]) => [name.toLowerCase(), String(value)]),
  );
}
