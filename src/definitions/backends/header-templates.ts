import type { Labels } from '../../kube/objects.ts';
import { invalidConfiguration } from '../../support/errors.ts';
import { own } from '../../support/records.ts';

const TEMPLATE = /\$\{\s*([^\s{}]+)\s*\}/g;
const LABEL = 'namespace.labels.';

export function hasTemplates(headers: Labels | undefined): boolean {
  return Object.values(headers ?? {}).some((value) => String(value).includes('${'));
}

/** Refuses an unknown placeholder. Sent as it is, it would give every namespace the same tenant ID. */
export function checkTemplates(headers: Labels): void {
  for (const [header, value] of Object.entries(headers)) {
    const rest = value.replace(TEMPLATE, (text, name: string) =>
      name === 'namespace' || name.startsWith(LABEL) ? '' : text,
    );
    if (rest.includes('${')) {
      const fix = 'use ${namespace} or ${namespace.labels.KEY}';
      throw invalidConfiguration(`the header ${header} has an unknown placeholder`, fix, { path: ['headers', header] });
    }
  }
}

/** `labels` is called only if a template needs a label. */
export function expandHeaders(headers: Labels, namespace: string, labels: () => Labels): Labels {
  const expand = (header: string, name: string): string => {
    if (name === 'namespace') return namespace;
    const key = name.slice(LABEL.length);
    const value = own(labels(), key);
    if (value) return value;
    throw invalidConfiguration(
      `the header ${header} needs the label "${key}" of namespace ${namespace}`,
      'add that label',
    );
  };
  return Object.fromEntries(
    Object.entries(headers).map(([header, value]) => [
      header,
      value.replace(TEMPLATE, (_text, name: string) => expand(header, name)),
    ]),
  );
}
