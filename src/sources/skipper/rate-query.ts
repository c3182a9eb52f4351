import { invalidConfiguration } from '../../support/errors.ts';

export const SKIPPER_COUNTER = 'skipper_serve_host_duration_seconds_count';

const HOST = /^(?:\*\.)?[a-z0-9.-]+$/i;

/** Skipper writes a host's dots as underscores. Nothing that is left needs escaping, in a pattern or in a string. */
function hostPattern(host: string): string {
  if (HOST.test(host)) return host.replaceAll('.', '_').replace('*', '[^_]+');
  throw invalidConfiguration(
    `${JSON.stringify(host)} is not a host name`,
    'use letters, digits, "." and "-", without a scheme or a port',
  );
}

/** The query avoids `scalar()`, so that hosts with no series give an empty result for `on-empty` instead of NaN. */
export function rateQuery(counter: string, hosts: readonly string[], share: number): string {
  const pattern = [...new Set(hosts.map(hostPattern))].join('|');
  return `sum(rate(${counter}{host=~"${pattern}"}[1m])) * ${share.toFixed(4)}`;
}
