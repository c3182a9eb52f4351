import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import { bareHost, getPort } from './address.ts';

export type Variables = Readonly<Record<string, string | undefined>>;

function variable(env: Variables, name: string): string {
  return (env[name] || env[name.toLowerCase()] || '').trim();
}

function proxyIn(env: Variables, name: string): URL | undefined {
  const text = variable(env, name);
  if (text === '') return undefined;
  const url = URL.parse(text.includes('://') ? text : `http://${text}`);
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  throw new Error(`${name} is not an http or https URL; write it like http://proxy:3128`);
}

function exempts(entry: string, host: string, port: number): boolean {
  if (entry === '*') return true;
  if (ipaddr.isValidCIDR(entry)) {
    const range = ipaddr.parseCIDR(entry);
    return isIP(host) > 0 && ipaddr.parse(host).kind() === range[0].kind() && ipaddr.parse(host).match(range);
  }
  const [, name = entry, onlyPort] = isIP(entry) ? [] : (/^(.*?)(?::(\d+))?$/.exec(entry) ?? []);
  if (onlyPort !== undefined && Number(onlyPort) !== port) return false;
  const domain = bareHost(name).replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

/** Reads HTTP_PROXY, HTTPS_PROXY and NO_PROXY as Go programs do. Loopback is never proxied. */
export function proxyChooser(env: Variables): (url: URL) => URL | undefined {
  const [plain, secure] = [proxyIn(env, 'HTTP_PROXY'), proxyIn(env, 'HTTPS_PROXY')];
  const exemptions = `localhost,127.0.0.0/8,::1,${variable(env, 'NO_PROXY')}`.toLowerCase().split(/[\s,]+/);
  return (url) => {
    const proxy = url.protocol === 'https:' ? secure : plain;
    if (!proxy) return undefined;
    const host = bareHost(url.hostname);
    return exemptions.some((entry) => entry !== '' && exempts(entry, host, getPort(url))) ? undefined : proxy;
  };
}
