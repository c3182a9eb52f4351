export const MAX_NAME_LENGTH = 253;

const DNS_LABEL = /^[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?$/;
const DNS_SUBDOMAIN = /^[a-z0-9](?:[a-z0-9-]*[a-z0-9])?(?:\.[a-z0-9](?:[a-z0-9-]*[a-z0-9])?)*$/;

/** The rule for the names of namespaces and Services. */
export function isDnsLabel(name: string): boolean {
  return DNS_LABEL.test(name);
}

/** The rule for the names of most other objects, and for the prefix of a label's key. */
export function isDnsSubdomain(name: string): boolean {
  return name.length <= MAX_NAME_LENGTH && DNS_SUBDOMAIN.test(name);
}

/** "MetricBackend shop/main". A cluster-scoped object has the namespace "". */
export function formatTitle({ kind, namespace, name }: { kind: string; namespace: string; name: string }): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`.trim();
}
