import { invalidConfiguration } from '../support/errors.ts';
import { fingerprint } from '../support/fingerprint.ts';
import type { Backend } from './backend.ts';

export type BackendFields = Omit<Backend, 'fingerprint' | 'headers'> & Partial<Pick<Backend, 'headers'>>;

/** `setting` names the URL in the error, which never quotes it: it may hold a password. */
export function parseUrl(text: string, setting: string): URL {
  const url = URL.parse(text.trim());
  if (!url?.hostname) {
    throw invalidConfiguration(`${setting} is not a URL`, 'write it with a scheme and a host, like https://host:9090');
  }
  return url;
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** A login inside a URL moves to `auth`, so that the URLs are safe to show. */
export function makeBackend(fields: BackendFields): Backend {
  let auth = fields.auth;
  const urls = fields.urls.map((text) => {
    const url = parseUrl(text, `the address of ${fields.name}`);
    if (url.username || url.password) {
      auth ??= { type: 'basic', username: decode(url.username), password: decode(url.password) };
    }
    url.username = '';
    url.password = '';
    return url.href;
  });
  const backend = { ...fields, headers: fields.headers ?? {}, urls, auth };
  return { ...backend, fingerprint: fingerprint(backend) };
}

/** The backend for an address that a tenant wrote into a definition. It carries nobody else's credentials. */
export function tenantBackend(address: string, setting: string): Backend {
  const url = parseUrl(address, setting);
  return makeBackend({ name: `${url.protocol}//${url.host}`, owner: 'tenant', urls: [url.href] });
}
