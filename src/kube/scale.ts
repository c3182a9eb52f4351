import { errorMessage, MetricError } from '../support/errors.ts';
import { hasCode, type KubeClient, type RestMapper, resourcePath } from './client.ts';
import type { Json, ObjectRef, V1DeploymentSpec, V1Scale } from './objects.ts';
import { formatSelector, fromLabelSelector, parseSelector, type Selector } from './selector.ts';

/** A scale target's size, and the selector of its pods. */
export interface TargetScale {
  specReplicas: number;
  statusReplicas: number;
  selector: Selector;
  /** The selector as canonical text, which is empty when the target publishes none. */
  selectorText: string;
}

export interface ScaleSource {
  client: KubeClient;
  mapper: RestMapper;
}

/** A Scale, or else the Deployment or StatefulSet itself, which has its selector in the spec. */
type RawScale = Json<V1Scale, { spec?: Partial<Json<V1DeploymentSpec>> }>;

const TIMEOUT_MS = 5000;

/** The scale target does not exist or has no /scale, so the HPA controller cannot scale it either. */
export class MissingTarget extends MetricError {}

function toScale({ spec = {}, status }: RawScale): TargetScale {
  const selector =
    typeof status?.selector === 'string' ? parseSelector(status.selector) : fromLabelSelector(spec.selector);
  return {
    specReplicas: spec.replicas ?? 0,
    statusReplicas: status?.replicas ?? 0,
    selector,
    selectorText: formatSelector(selector),
  };
}

/** Rejects with a MetricError. */
export async function readScale(
  { client, mapper }: ScaleSource,
  namespace: string,
  target: ObjectRef,
): Promise<TargetScale> {
  const name = `${target.kind} ${namespace}/${target.name}`;
  const missing = (): MetricError =>
    new MissingTarget(
      'NotReady',
      `the scale target ${name} does not exist, or has no /scale`,
      "check the autoscaler's scaleTargetRef",
    );
  try {
    const mapping = await mapper.forKind(target.apiVersion || 'v1', target.kind);
    if (!mapping) throw missing();
    const get = (...subresource: string[]): Promise<RawScale> =>
      client.request({ path: resourcePath(mapping, namespace, target.name, ...subresource), timeoutMs: TIMEOUT_MS });
    // kube-metrics-adapter's role may read Deployments and StatefulSets, but not their /scale.
    const raw = await get('scale').catch((error: unknown) => {
      if (!hasCode(error, 403) || mapping.group !== 'apps') throw error;
      return get().catch(() => Promise.reject(error));
    });
    return toScale(raw);
  } catch (error) {
    if (error instanceof MetricError) throw error;
    if (hasCode(error, 404)) throw missing();
    const fix = hasCode(error, 403)
      ? "grant the adapter's ServiceAccount get on */scale"
      : 'check the Kubernetes API server';
    throw new MetricError('NotReady', `the scale of ${name} cannot be read: ${errorMessage(error)}`, fix);
  }
}
