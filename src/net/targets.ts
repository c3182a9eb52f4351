import { invalidConfiguration, MetricError } from '../support/errors.ts';
import { isBelow } from './address.ts';
import type { Backend } from './backend.ts';
import type { HttpRequest } from './http.ts';
import { makeBackend, parseUrl, tenantBackend } from './make-backend.ts';

/** An address, and the backend whose credentials and egress rules apply to a request to it. */
export interface Target {
  backend: Backend;
  url: URL;
}

/** A tenant may use its own login anywhere on its origin, and the operator's only below the operator's path. */
function findBaseUrl(backend: Backend, url: URL): URL | undefined {
  return backend.urls
    .map((text) => new URL(text))
    .find((base) => (backend.owner === 'operator' ? isBelow(url, base) : url.origin === base.origin));
}

/** The parameters of the backend's URL win, as they may be what confines a tenant. */
function withQuery(url: URL, query: URLSearchParams | undefined, base?: URL): URL {
  for (const [name, value] of query ?? []) url.searchParams.append(name, value);
  if (!base?.search) return url;
  for (const name of base.searchParams.keys()) url.searchParams.delete(name);
  for (const [name, value] of base.searchParams) url.searchParams.append(name, value);
  return url;
}

function podTarget({ backend, query }: HttpRequest, url: URL): Target {
  if (backend.owner === 'operator') {
    const fix = 'use a MetricBackend in the namespace for a login to pods';
    throw invalidConfiguration(`${backend.name} belongs to the operator, so it cannot be used towards pods`, fix);
  }
  return { backend, url: withQuery(url, query) };
}

function absoluteTarget(request: HttpRequest, address: string): Target {
  const { backend, query } = request;
  const url = parseUrl(address, 'the address');
  if (request.toPod) return podTarget(request, url);
  const base = findBaseUrl(backend, url);
  if (!base) return { backend: tenantBackend(address, 'the address'), url: withQuery(url, query) };
  return { backend, url: withQuery(url, query, base) };
}

/** Where a request may go, in failover order. Every decision on where credentials go is made here. */
export function listTargets(request: HttpRequest): Target[] {
  const { backend, path = '', query } = request;
  // The PromQL client removes this setting from the backend once it has rewritten the query.
  if (backend.prometheus?.enforceNamespaceLabel) {
    const what = `${backend.name} confines queries to their namespace, so it takes only PromQL`;
    throw invalidConfiguration(what, 'use the prometheus collector');
  }
  if (request.url !== undefined) return [absoluteTarget(request, request.url)];
  if (backend.urls.length === 0) throw invalidConfiguration(`${backend.name} has no address`, 'set its url');
  return backend.urls.map((text) => {
    const base = new URL(text);
    const prefix = `${base.protocol}//${base.host}${base.pathname.replace(/\/$/, '')}`;
    const url = new URL(path === '' ? text : `${prefix}/${path.replace(/^\//, '')}`);
    if (backend.owner === 'operator' && !isBelow(url, base)) {
      throw invalidConfiguration(`the path leads out of ${backend.name}`, 'remove ".." from it');
    }
    return { backend, url: withQuery(url, query, path === '' && !query ? undefined : base) };
  });
}

function isScoped({ headers, owner, urls }: Backend): boolean {
  return Object.keys(headers).length > 0 || (owner === 'operator' && urls.some((url) => url.includes('?')));
}

function parseLocation({ backend, url: from }: Target, location: string): URL {
  const url = URL.parse(location, from.href);
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  throw new MetricError('BadResponse', `${backend.name} redirected to an unusable address`, 'use the final address');
}

/** A pod may redirect only to itself. Its login is good for any path, but stays with the scheme and the port. */
export function podRedirectTarget(from: Target, location: string): Target {
  const { backend } = from;
  const url = parseLocation(from, location);
  if (url.hostname !== from.url.hostname) {
    const fix = 'set port and path to where the pod itself serves the page';
    throw new MetricError('BadResponse', "the answer is a redirect away from the pod's own address", fix);
  }
  if (url.origin === from.url.origin) return { backend, url };
  if (isScoped(backend)) {
    const what = `the answer is a redirect to another port or scheme, where the headers of ${backend.name} do not go`;
    throw new MetricError('BadResponse', what, 'set scheme and port to the final ones');
  }
  return { backend: makeBackend({ name: backend.name, owner: 'tenant', urls: [], tls: serverTrust(backend) }), url };
}

/** Keeps the TLS settings that verify the server, and drops the client's certificate. */
function serverTrust({ tls }: Backend): Backend['tls'] {
  return { ca: tls?.ca, serverName: tls?.serverName };
}

/** No login, header or client certificate follows a redirect, and one that leaves the backend is a tenant's address. */
export function redirectTarget(target: Target, location: string): Target {
  const { backend, url: from } = target;
  const url = parseLocation(target, location);
  // Without its X-Scope-OrgID or the like, the same server would answer with somebody else's numbers.
  if (url.host === from.host && isScoped(backend)) {
    const what = `${backend.name} redirected within its server, and its headers and parameters follow no redirect`;
    throw new MetricError('BadResponse', what, 'use the final address');
  }
  const name = backend.name.startsWith('a redirect') ? backend.name : `a redirect from ${backend.name}`;
  if (!findBaseUrl(backend, url)) return { backend: makeBackend({ name, owner: 'tenant', urls: [url.origin] }), url };
  return { backend: makeBackend({ name, owner: backend.owner, urls: backend.urls, tls: serverTrust(backend) }), url };
}
