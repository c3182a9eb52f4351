import type { KubeObject, Labels } from './objects.ts';
import type { WatchedResource } from './watch.ts';

export interface Namespace {
  name: string;
  labels: Labels;
  /** Only the annotations under `tidegauge.dev/` are kept. */
  annotations: Labels;
}

export const NAMESPACES: WatchedResource = {
  group: '',
  versions: ['v1'],
  plural: 'namespaces',
  kind: 'Namespace',
  namespaced: false,
};

export function trimNamespace({ metadata }: KubeObject): Namespace {
  const annotations = Object.entries(metadata.annotations ?? {}).filter(([key]) => key.startsWith('tidegauge.dev/'));
  return { name: metadata.name, labels: metadata.labels ?? {}, annotations: Object.fromEntries(annotations) };
}
