import { own } from '../support/records.ts';

export interface UrlScheme {
  /** The port of a URL that names none. */
  port: number | ((url: URL) => number);
  tls: boolean;
}

/** The egress guard and the code that dials read the same schemes, so that they cannot disagree on a port. */
export type UrlSchemes = Readonly<Record<string, UrlScheme>>;

export const HTTP_SCHEMES = { http: { port: 80, tls: false }, https: { port: 443, tls: true } } satisfies UrlSchemes;

/** The host in the form that a socket takes: in lower case, and without the brackets of an IPv6 address. */
export function bareHost(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1').toLowerCase();
}

/** Returns 0 for a URL with no port and an unknown scheme. */
export function getPort(url: URL, schemes: UrlSchemes = HTTP_SCHEMES): number {
  if (url.port) return Number(url.port);
  const port = own(schemes, url.protocol.slice(0, -1))?.port ?? 0;
  return typeof port === 'number' ? port : port(url);
}

/** Whether `url` has the origin of `base` and a path below its path, however a server decodes that path. */
export function isBelow(url: URL, base: URL): boolean {
  if (url.origin !== base.origin) return false;
  const prefix = base.pathname.replace(/\/$/, '');
  if (prefix === '') return true;
  const decoded = url.pathname
    .slice(prefix.length)
    .replace(/%(?:25)*(2e|2f|5c|3b)/gi, (_escape, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
  return `${url.pathname}/`.startsWith(`${prefix}/`) && !/[/\\]\.\.(?:[/\\;]|$)/.test(decoded);
}
