import { createPrivateKey, X509Certificate } from 'node:crypto';
import type { ClusterBackendSpec } from '../../generated/cluster-backend.ts';
import type { Labels } from '../../kube/objects.ts';
import type { BackendAuth, BackendTls } from '../../net/backend.ts';
import { checkedHeaders } from '../../net/headers.ts';
import { type BackendFields, parseUrl } from '../../net/make-backend.ts';
import { durationOr } from '../../support/duration.ts';
import { atPath, type FieldPath, invalidConfiguration, invalidSetting } from '../../support/errors.ts';
import { checkLabel } from '../../support/prometheus-names.ts';
import type { Reference } from './credentials.ts';
import { checkTemplates } from './header-templates.ts';

type Spec = Partial<ClusterBackendSpec>;
type Auth = NonNullable<Spec['auth']>;
type Source = NonNullable<NonNullable<Spec['tls']>['ca']>;
type Read = (reference: Reference) => string;

function readText({ value, secretKeyRef, configMapKeyRef }: Source, path: FieldPath, read: Read): string {
  if (secretKeyRef) return atPath([...path, 'secretKeyRef'], () => read({ kind: 'Secret', ...secretKeyRef }));
  if (!configMapKeyRef) return value ?? '';
  return atPath([...path, 'configMapKeyRef'], () => read({ kind: 'ConfigMap', ...configMapKeyRef }));
}

export function readUrls({ url, failoverUrls }: Spec): string[] {
  return [url ?? [], failoverUrls ?? []].flat();
}

function checkHeader(path: FieldPath, name: string, value: string): Labels {
  return atPath(path, () => checkedHeaders({ [name]: value }, 'the backend'));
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
      throw invalidSetting(path, 'needs exactly one source', 'give value, secretKeyRef or configMapKeyRef');
    }
  }
  if (!tls.cert !== !tls.key) throw invalidSetting('tls', 'has only one of cert and key', 'give both');
}

function checkAuth(auth: Auth, isTenants: boolean): void {
  const { oauth2, sigv4, gcp } = auth;
  const kinds = Object.keys(auth);
  if (kinds.length > 1) throw invalidSetting('auth', `has ${kinds.join(' and ')}`, 'keep one of them');
  if (oauth2) atPath(['auth', 'oauth2', 'tokenUrl'], () => parseUrl(oauth2.tokenUrl, 'auth.oauth2.tokenUrl'));
  if (sigv4 && !sigv4.accessKeyId !== !sigv4.secretAccessKey) {
    throw invalidSetting('auth.sigv4', 'has only one of accessKeyId and secretAccessKey', 'give both');
  }
  if (isTenants && (gcp || (sigv4 && !sigv4.accessKeyId))) {
    const fix = 'give it credentials of its own, or ask the operator for a ClusterMetricBackend';
    throw invalidConfiguration("a namespace's backend cannot use the adapter's own cloud identity", fix, {
      path: ['auth', gcp ? 'gcp' : 'sigv4'],
    });
  }
}

/** Checks the rules that the schema cannot state. Throws a MetricError. */
export function checkSpec(spec: Spec, isTenants: boolean): void {
  if (spec.url === undefined && spec.failoverUrls?.length) {
    throw invalidConfiguration('it has failoverUrls but no url', 'move the first of them to url', {
      path: ['failoverUrls'],
    });
  }
  const { url, failoverUrls = [], headers = {}, secretHeaders = [], enforceNamespaceLabel: label } = spec;
  if (url !== undefined) atPath(['url'], () => parseUrl(url, 'url'));
  for (const [index, other] of failoverUrls.entries())
    atPath(['failoverUrls', index], () => parseUrl(other, 'an entry of failoverUrls'));
  for (const [name, value] of Object.entries(headers)) checkHeader(['headers', name], name, value);
  for (const [index, { name }] of secretHeaders.entries()) checkHeader(['secretHeaders', index, 'name'], name, '');
  checkTemplates(headers);
  if (label) atPath(['enforceNamespaceLabel'], () => checkLabel(label, spec.utf8Names === true));
  checkSources(spec);
  checkAuth(spec.auth ?? {}, isTenants);
}

function readAuth({ bearerToken, basic, oauth2, sigv4, gcp }: Auth, read: Read): BackendAuth | undefined {
  const text = (source: Source | undefined, ...path: string[]): string =>
    readText(source ?? {}, ['auth', ...path], read);
  if (bearerToken) return { type: 'bearer', token: text(bearerToken, 'bearerToken').trim() };
  if (basic)
    return {
      type: 'basic',
      username: text(basic.username, 'basic', 'username'),
      password: text(basic.password, 'basic', 'password'),
    };
  if (oauth2)
    return {
      ...oauth2,
      type: 'oauth2',
      clientId: text(oauth2.clientId, 'oauth2', 'clientId'),
      clientSecret: text(oauth2.clientSecret, 'oauth2', 'clientSecret'),
    };
  if (!sigv4) return gcp && { type: 'gcp' };
  const keys = sigv4.accessKeyId && {
    accessKeyId: text(sigv4.accessKeyId, 'sigv4', 'accessKeyId').trim(),
    secretAccessKey: text(sigv4.secretAccessKey, 'sigv4', 'secretAccessKey').trim(),
    sessionToken: sigv4.sessionToken && text(sigv4.sessionToken, 'sigv4', 'sessionToken').trim(),
  };
  return { type: 'sigv4', region: sigv4.region, service: sigv4.service, keys };
}

function parsePem<T>(path: string, expected: string, parse: () => T): T {
  try {
    return parse();
  } catch {
    throw invalidSetting(path, `is not ${expected} in PEM form`, 'check that it is not base64-encoded twice');
  }
}

function readTls(tls: NonNullable<Spec['tls']>, read: Read): BackendTls {
  const [ca, cert, key] = (['ca', 'cert', 'key'] as const).map(
    (part) => tls[part] && readText(tls[part], ['tls', part], read),
  );
  if (ca !== undefined) parsePem('tls.ca', 'a certificate', () => new X509Certificate(ca));
  if (cert !== undefined && key !== undefined) {
    const certificate = parsePem('tls.cert', 'a certificate', () => new X509Certificate(cert));
    if (!certificate.checkPrivateKey(parsePem('tls.key', 'an unencrypted key', () => createPrivateKey(key)))) {
      throw invalidSetting('tls.key', 'does not belong to tls.cert', 'give a matching pair');
    }
  }
  return { ca, cert, key, serverName: tls.serverName };
}

/** Reads the Secrets and ConfigMaps of a valid spec. The caller adds the plain headers, which may be templates. */
export function resolveSpec(spec: Spec, title: string, read: Read): Omit<BackendFields, 'owner'> {
  const { enforceNamespaceLabel, batching, allowPartialResponse, partialResponseParameter, utf8Names, freshnessQuery } =
    spec;
  const queryOffsetMs = durationOr(spec.queryOffset, 0);
  const headers = (spec.secretHeaders ?? []).flatMap(({ name, secretKeyRef }, index) => {
    const path = ['secretHeaders', index];
    return Object.entries(checkHeader(path, name, readText({ secretKeyRef }, path, read)));
  });
  return {
    name: title,
    urls: readUrls(spec),
    headers: Object.fromEntries(headers),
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
