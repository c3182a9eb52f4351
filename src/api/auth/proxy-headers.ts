import { unescape } from 'node:querystring';
import { getOrCreate } from '../../support/records.ts';
import type { User } from './caller.ts';
import type { ProxyHeaders } from './options.ts';

/** Takes the raw headers, because Node joins repeated ones with commas, and a group's name may hold commas too. */
export function proxiedUser(raw: readonly string[], names: ProxyHeaders): User | undefined {
  const values = new Map<string, string[]>();
  for (let index = 0; index < raw.length; index += 2) {
    // Node reads header bytes as Latin-1, and Kubernetes sends UTF-8.
    const value = Buffer.from(raw[index + 1] ?? '', 'latin1').toString();
    getOrCreate(values, raw[index]?.toLowerCase() ?? '', () => []).push(value);
  }
  const first = (headers: readonly string[]): string | undefined =>
    headers.map((name) => values.get(name)?.[0]).find(Boolean);
  const username = first(names.username);
  if (!username) return undefined;
  const extra = [...values.keys()].sort().flatMap((name): [string, string[]][] => {
    const prefix = names.extraPrefixes.find((candidate) => name.startsWith(candidate));
    return prefix === undefined ? [] : [[unescape(name.slice(prefix.length)), values.get(name) ?? []]];
  });
  const groups = names.group.flatMap((name) => values.get(name) ?? []).filter(Boolean);
  return { username, uid: first(names.uid), groups, extra: Object.fromEntries(extra) };
}

/** Picks the raw headers that `proxiedUser` reads, so that two requests' identities can be compared cheaply. */
export function identityHeaders(raw: readonly string[], names: ProxyHeaders): string[] {
  const found: string[] = [];
  for (let index = 0; index < raw.length; index += 2) {
    const name = raw[index]?.toLowerCase() ?? '';
    const isIdentity =
      names.group.includes(name) ||
      names.username.includes(name) ||
      names.uid.includes(name) ||
      names.extraPrefixes.some((prefix) => name.startsWith(prefix));
    if (isIdentity) found.push(name, raw[index + 1] ?? '');
  }
  return found;
}
