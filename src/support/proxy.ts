// Reads HTTP_PROXY, HTTPS_PROXY and NO_PROXY by the rules of Go programs, such as kubectl.
import { isIP } from 'node:net';
import { urlToHttpOptions } from 'node:url';
import ipaddr from 'ipaddr.js';
import type { Environment } from './environment.ts';

const LOOPBACK = 'localhost,127.0.0.0/8,::1';

function readVariable(env: Environment, name: string): string {
  return (env[name] || env[name.toLowerCase()] || '').trim();
}

/** The proxy that a variable names. Throws if it has none of these schemes, without quoting its password. */
export function readProxy(env: Environment, name: string, schemes = ['http', 'https']): URL | undefined {
  const text = readVariable(env, name);
  if (text === '') return undefined;
  const url = URL.parse(text.includes('://') ? text : `http://${text}`);
  if (url && schemes.includes(url.protocol.slice(0, -1))) return url;
  throw new Error(`${name} is not an ${schemes.join(' or ')} URL; write it like http://proxy:3128`);
}

function matchesEntry(entry: string, host: string, port: number): boolean {
  if (entry === '*') return true;
  if (ipaddr.isValidCIDR(entry)) {
    const range = ipaddr.parseCIDR(entry);
    return isIP(host) > 0 && ipaddr.parse(host).kind() === range[0].kind() && ipaddr.parse(host).match(range);
  }
  const [, name = entry, onlyPort] = isIP(entry) ? [] : (/^\[?(.*?)\]?(?::(\d+))?$/.exec(entry) ?? []);
  if (onlyPort !== undefined && Number(onlyPort) !== port) return false;
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

/** Whether an HTTP or HTTPS URL is reached directly, because it is loopback or NO_PROXY names it. */
export function bypassesProxy(env: Environment, url: URL): boolean {
  const host = urlToHttpOptions(url).hostname ?? '';
  const port = Number(url.port || (url.protocol === 'https:' ? 443 : 80));
  const entries = `${LOOPBACK},${readVariable(env, 'NO_PROXY')}`.toLowerCase().split(/[\s,]+/);
  return entries.some((entry) => entry !== '' && matchesEntry(entry, host, port));
}

/** Validates the variables at once. The result gives the proxy for a URL, or undefined to go direct. */
export function proxyChooser(env: Environment): (url: URL) => URL | undefined {
  const [plain, secure] = [readProxy(env, 'HTTP_PROXY'), readProxy(env, 'HTTPS_PROXY')];
  return (url) => {
    const proxy = url.protocol === 'https:' ? secure : plain;
    return proxy && !bypassesProxy(env, url) ? proxy : undefined;
  };
}
