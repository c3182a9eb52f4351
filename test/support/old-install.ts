import { conditionOf, type Manifest } from './admin.ts';
import type { ControlPlane } from './control-plane.ts';
import { eventually } from './eventually.ts';

const NAMESPACE = 'kube-system';
const ACCOUNT = 'custom-metrics-apiserver';
const RBAC = 'rbac.authorization.k8s.io';

const rule = (group: string, resources: string, verbs: string) => ({
  apiGroups: [group],
  resources: resources.split(' '),
  verbs: verbs.split(' '),
});

function role(name: string, ...rules: object[]): Manifest {
  return { apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata: { name }, rules };
}

function binding(kind: 'Role' | 'ClusterRole', name: string, account = ACCOUNT): Manifest {
  return {
    apiVersion: `${RBAC}/v1`,
    kind: `${kind}Binding`,
    metadata: { name: `old-${name}`, ...(kind === 'Role' && { namespace: NAMESPACE }) },
    roleRef: { apiGroup: RBAC, kind, name },
    subjects: [{ kind: 'ServiceAccount', namespace: NAMESPACE, name: account }],
  };
}

/** Grants what kube-metrics-adapter's manifests grant, and no more. Resolves with that account's kubeconfig. */
export async function grantOldPermissions(plane: ControlPlane): Promise<string> {
  await plane.apply(
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: NAMESPACE, name: ACCOUNT } },
    role(
      'collector',
      rule('', 'events', 'create patch'),
      rule('', 'pods', 'list'),
      rule('apps', 'deployments statefulsets', 'get'),
      rule('networking.k8s.io', 'ingresses', 'get'),
      rule('autoscaling', 'horizontalpodautoscalers', 'get list watch'),
      rule('zalando.org', 'routegroups', 'get'),
      rule('zalando.org', 'scalingschedules clusterscalingschedules', 'get list watch'),
      rule('zalando.org', 'scalingschedules/status clusterscalingschedules/status', 'update'),
    ),
    role('metrics-reader', rule('custom.metrics.k8s.io', '*', '*'), rule('external.metrics.k8s.io', '*', '*')),
    binding('ClusterRole', 'collector'),
    binding('ClusterRole', 'system:auth-delegator'),
    binding('Role', 'extension-apiserver-authentication-reader'),
    binding('ClusterRole', 'metrics-reader', 'horizontal-pod-autoscaler'),
  );
  return plane.serviceAccountKubeconfig(NAMESPACE, ACCOUNT);
}

/** Its APIServices: v1beta1 alone, and with no CA. */
export async function registerOldApiServices(plane: ControlPlane, port: number): Promise<void> {
  const service = { namespace: NAMESPACE, name: 'kube-metrics-adapter' };
  const spec = { type: 'ExternalName', externalName: '127.0.0.1' };
  await plane.apply({ apiVersion: 'v1', kind: 'Service', metadata: service, spec });
  for (const group of ['custom.metrics.k8s.io', 'external.metrics.k8s.io']) {
    const apiService = await plane.apply({
      apiVersion: 'apiregistration.k8s.io/v1',
      kind: 'APIService',
      metadata: { name: `v1beta1.${group}` },
      spec: {
        group,
        version: 'v1beta1',
        service: { ...service, port },
        insecureSkipTLSVerify: true,
        groupPriorityMinimum: 100,
        versionPriority: 100,
      },
    });
    const isAvailable = async () => conditionOf(await plane.get(apiService), 'Available')?.status === 'True';
    await eventually(`${group} to be Available`, isAvailable);
  }
}
