import { own } from '../support/records.ts';

/** The egress guard and the code that dials both read this table, so that they cannot disagree on a port. */
export const DEFAULT_PORTS = {
  http: 80,
  https: 443,
  redis: 6379,
  rediss: 6379,
  valkey: 6379,
  valkeys: 6379,
  postgres: 5432,
  postgresql: 5432,
  kafka: 9092,
  kafkas: 9092,
  nats: 4222,
  tls: 4222,
  amqp: 5672,
  amqps: 5671,
};
const SENTINEL_PORT = 26_379;

export type Scheme = keyof typeof DEFAULT_PORTS;

/** As a socket wants it: an IPv6 address has no brackets. */
export function bareHost(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1').toLowerCase();
}

/** 0 for a scheme with no known default. */
export function getPort(url: URL): number {
  if (url.port) return Number(url.port);
  const port = own(DEFAULT_PORTS, url.protocol.slice(0, -1)) ?? 0;
  return port === DEFAULT_PORTS.redis && url.searchParams.has('sentinel') ? SENTINEL_PORT : port;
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
