export type Labels = Record<string, string>;

export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Labels;
  annotations?: Labels;
}

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: ObjectMeta;
}

/** An object in the same namespace, as an autoscaler names it. */
export interface ObjectRef {
  apiVersion: string;
  kind: string;
  name: string;
}

export function parseGroup(apiVersion: string): string {
  const slash = apiVersion.indexOf('/');
  return slash < 0 ? '' : apiVersion.slice(0, slash);
}

/** Equal for references that differ only in their version. */
export function refKey({ apiVersion, kind, name }: ObjectRef): string {
  return `${parseGroup(apiVersion)}/${kind}/${name}`;
}
