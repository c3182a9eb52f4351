import { createPrivateKey, X509Certificate } from 'node:crypto';
import type { ClusterBackendSpec } from '../../generated/cluster-backend.ts';
import type { BackendAuth, BackendTls } from '../../net/backend.ts';
import { checkedHeaders } from '../../net/headers.ts';
import { type BackendFields, parseUrl } from '../../net/make-backend.ts';
import { durationOr } from '../../support/duration.ts';
import { invalidConfiguration } from '../../support/errors.ts';
import { checkLabel } from '../../support/prometheus-names.ts';
import type { Reference } from './credentials.ts';
import { checkTemplates } from './header-templates.ts';

type Spec = Partial<ClusterBackendSpec>;
type Auth = NonNullable<Spec['auth']>;
type Source = NonNullable<NonNullable<Spec['tls']>['ca']>;
type Read = (reference: Reference) => string;

function readText({ value, secretKeyRef, configMapKeyRef }: Source, read: Read): string {
  if (secretKeyRef) return read({ kind: 'Secret', ...secretKeyRef });
  return configMapKeyRef ? read({ kind: 'ConfigMap', ...configMapKeyRef }) : (value ?? '');
}

export function readUrls({ url, failoverUrls }: Spec): string[] {
  return [url ?? [], failoverUrls ?? []].flat();
}

function checkSources({ tls = {}, auth = {} }: Spec): void {
  const sources = {
    'tls.ca': tls.ca,
    'tls.cert': tls.cert,
    'auth.basic.username': auth.basic?.username,
    'auth.oauth2.clientId': auth.oauth2?.clientId,
    'auth.sigv4.accessKeyId': auth.sigv4?.accessKeyId,
  };
  for (const [path, source] of Object.entries(sources)) {
    if (source && Object.keys(source).length !== 1) {
      throw invalidConfiguration(`${path} needs exactly one source`, 'give value, secretKeyRef or configMapKeyRef');
    }
  }
  if (!tls.cert !== !tls.key) throw invalidConfiguration('tls has only one of cert and key', 'give both');
}

function checkAuth(auth: Auth, isTenants: boolean): void {
  const { oauth2, sigv4, gcp } = auth;
  const kinds = Object.keys(auth);
  if (kinds.length > 1) throw invalidConfiguration(`auth has ${kinds.join(' and ')}`, 'keep one of them');
  if (oauth2) parseUrl(oauth2.tokenUrl, 'auth.oauth2.tokenUrl');
  if (sigv4 && !sigv4.accessKeyId !== !sigv4.secretAccessKey) {
    throw invalidConfiguration('auth.sigv4 has only one of accessKeyId and secretAccessKey', 'give both');
  }
  if (isTenants && (gcp || (sigv4 && !sigv4.accessKeyId))) {
    const fix = 'give it credentials of its own, or ask the operator for a ClusterMetricBackend';
    throw invalidConfiguration("a namespace's backend cannot use the adapter's own cloud identity", fix);
  }
}

/** The rules that the schema cannot state. Throws a MetricError. */
export function checkSpec(spec: Spec, title: string, isTenants: boolean): void {
  if (spec.url === undefined && spec.failoverUrls?.length) {
    throw invalidConfiguration('it has failoverUrls but no url', 'move the first of them to url');
  }
  for (const url of readUrls(spec)) parseUrl(url, url === spec.url ? 'url' : 'an entry of failoverUrls');
  const secretNames = (spec.secretHeaders ?? []).map(({ name }): [string, string] => [name, '']);
  checkedHeaders({ ...spec.headers, ...Object.fromEntries(secretNames) }, title);
  checkTemplates(spec.headers ?? {});
  if (spec.enforceNamespaceLabel) checkLabel(spec.enforceNamespaceLabel, spec.utf8Names === true);
  checkSources(spec);
  checkAuth(spec.auth ?? {}, isTenants);
}

function readAuth({ bearerToken, basic, oauth2, sigv4, gcp }: Auth, read: Read): BackendAuth | undefined {
  const text = (source: Source | undefined): string => readText(source ?? {}, read);
  if (bearerToken) return { type: 'bearer', token: text(bearerToken).trim() };
  if (basic) return { type: 'basic', username: text(basic.username), password: text(basic.password) };
  if (oauth2)
    return { ...oauth2, type: 'oauth2', clientId: text(oauth2.clientId), clientSecret: text(oauth2.clientSecret) };
  if (!sigv4) return gcp && { type: 'gcp' };
  const keys = sigv4.accessKeyId && {
    accessKeyId: text(sigv4.accessKeyId).trim(),
    secretAccessKey: text(sigv4.secretAccessKey).trim(),
    sessionToken: sigv4.sessionToken && text(sigv4.sessionToken).trim(),
  };
  return { type: 'sigv4', region: sigv4.region, service: sigv4.service, keys };
}

function parsePem<T>(path: string, expected: string, parse: () => T): T {
  try {
    return parse();
  } catch {
    throw invalidConfiguration(`${path} is not ${expected} in PEM form`, 'check that it is not base64-encoded twice');
  }
}

function readTls(tls: NonNullable<Spec['tls']>, read: Read): BackendTls {
  const [ca, cert, key] = [tls.ca, tls.cert, tls.key].map((source) => source && readText(source, read));
  if (ca !== undefined) parsePem('tls.ca', 'a certificate', () => new X509Certificate(ca));
  if (cert !== undefined && key !== undefined) {
    const certificate = parsePem('tls.cert', 'a certificate', () => new X509Certificate(cert));
    if (!certificate.checkPrivateKey(parsePem('tls.key', 'an unencrypted key', () => createPrivateKey(key)))) {
      throw invalidConfiguration('tls.key does not belong to tls.cert', 'give a matching pair');
    }
  }
  return { ca, cert, key, serverName: tls.serverName };
}

/** A checked spec with its references resolved. Of the headers it holds only the secret ones, which are no templates. */
export function resolveSpec(spec: Spec, title: string, read: Read): Omit<BackendFields, 'owner'> {
  const { enforceNamespaceLabel, batching, allowPartialResponse, partialResponseParameter, utf8Names, freshnessQuery } =
    spec;
  const queryOffsetMs = durationOr(spec.queryOffset, 0);
  const headers = (spec.secretHeaders ?? []).map(({ name, secretKeyRef }): [string, string] => [
    name,
    readText({ secretKeyRef }, read),
  ]);
  return {
    name: title,
    urls: readUrls(spec),
    headers: checkedHeaders(Object.fromEntries(headers), title),
    tls: spec.tls && readTls(spec.tls, read),
    auth: readAuth(spec.auth ?? {}, read),
    requestsPerMinute: spec.requestsPerMinute,
    prometheus: {
      enforceNamespaceLabel,
      batching,
      allowPartialResponse,
      partialResponseParameter,
      utf8Names,
      freshnessQuery,
      queryOffsetMs,
    },
  };
}
