import { resourcePath } from '../../kube/client.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { counted } from '../terminal/text.ts';
import { type Finding, ok, problemFrom, warning } from './finding.ts';
import { type Condition, conditionOf, find, type Installation, logsOf } from './installation.ts';

interface BackendObject extends KubeObject {
  status?: { conditions?: Condition[] };
}

function judge(kind: string, backend: BackendObject, installation: Installation): Finding[] {
  const { namespace, name, generation } = backend.metadata;
  const subject = `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
  const conditions = ['Valid', 'Ready'].map((type) => conditionOf(backend, type));
  if (conditions[0]?.observedGeneration !== generation) {
    return [warning(`${subject} has not been judged since it last changed`, `if this lasts, ${logsOf(installation)}`)];
  }
  const failed = conditions.find((condition) => condition?.status === 'False');
  return failed ? [problemFrom(subject, failed.message ?? `not ${failed.type}`, logsOf(installation))] : [];
}

/** Only the adapter has a backend's network and credentials, so its word is taken. */
export async function checkBackends(installation: Installation): Promise<Finding[]> {
  const findings: Finding[] = [];
  let count = 0;
  for (const kind of ['ClusterMetricBackend', 'MetricBackend']) {
    const path = resourcePath({ group: 'tidegauge.dev', version: 'v1alpha1', plural: `${kind.toLowerCase()}s` });
    const backends = (await find<{ items: BackendObject[] }>(installation, path))?.items ?? [];
    count += backends.length;
    findings.push(...backends.flatMap((backend) => judge(kind, backend, installation)));
  }
  if (findings.length > 0) return findings;
  return [ok(count === 0 ? 'there are none' : `${counted(count, 'backend')}, none failing`)];
}
