import pLimit from 'p-limit';
import { GKE_CONTROLLER_USER, HPA_CONTROLLER_USER } from '../../api/auth/caller.ts';
import { getSecretName } from '../../api/certificates/keyring.ts';
import { type Finding, ok, problem, REAPPLY } from './finding.ts';
import { find, flagOf, flagValues, getLeaseName, type Installation, switchOf } from './installation.ts';

interface Need {
  verbs: string[];
  /** "plural.group", then any "/subresource". */
  resource: string;
  namespace?: string;
  name?: string;
  /** Completes "so it cannot ...". */
  purpose: string;
}

interface Identity {
  user: string;
  groups: string[];
}

const WATCH = ['list', 'watch'];
const CONCURRENT_REVIEWS = 8;

const need = (verbs: string[], resource: string, purpose: string, where?: Partial<Need>): Need => ({
  verbs,
  resource,
  purpose,
  ...where,
});

const when = (condition: unknown, ...needs: Need[]): Need[] => (condition ? needs : []);

const CLUSTER_NEEDS = [
  need(['create'], 'subjectaccessreviews.authorization.k8s.io', 'let anyone read a metric'),
  need(['create'], 'tokenreviews.authentication.k8s.io', 'accept bearer tokens'),
  need(WATCH, 'configmaps', 'recognise the API server', {
    namespace: 'kube-system',
    name: 'extension-apiserver-authentication',
  }),
  need(WATCH, 'namespaces', "see namespaces' labels and annotations"),
  need(WATCH, 'clustermetricbackends.tidegauge.dev', 'use ClusterMetricBackends'),
];

/** What it needs wherever it serves: in each of `--watch-namespaces`, or else in all. */
function tenantNeeds(installation: Installation): Need[] {
  const isOn = (name: string): boolean => switchOf(installation, name) !== false;
  const needs = [
    ...when(isOn('watch-hpas'), need(WATCH, 'horizontalpodautoscalers.autoscaling', 'serve any metric')),
    need(WATCH, 'pods', 'serve Pods metrics'),
    need(['get'], 'deployments.apps/scale', "find a scale target's pods"),
    need(WATCH, 'metricdefinitions.tidegauge.dev', 'serve MetricDefinitions'),
    need(['patch'], 'metricdefinitions.tidegauge.dev/status', 'report on MetricDefinitions'),
    need(WATCH, 'metricbackends.tidegauge.dev', 'use MetricBackends'),
    ...when(isOn('write-events'), need(['create', 'patch'], 'events.events.k8s.io', 'write Events')),
    ...when(
      flagOf(installation, 'autogen-collector'),
      need(['create', 'delete'], 'metricdefinitions.tidegauge.dev', 'keep generated definitions'),
    ),
    ...when(
      switchOf(installation, 'scaling-schedule'),
      need(WATCH, 'scalingschedules.zalando.org', 'serve ScalingSchedules'),
    ),
    ...when(
      flagOf(installation, 'delegate'),
      need(['list'], '*.external.metrics.k8s.io', 'ask a delegate'),
      need(['get'], '*.custom.metrics.k8s.io/*', 'ask a delegate'),
    ),
  ];
  const namespaces = (flagOf(installation, 'watch-namespaces') ?? '').split(',');
  return namespaces.flatMap((namespace) => needs.map((each) => ({ ...each, namespace: namespace.trim() })));
}

function adapterNeeds(installation: Installation): Need[] {
  const { service, ownApiServices } = installation;
  const { namespace } = service;
  const lease = { namespace, name: getLeaseName(installation) };
  return [
    ...CLUSTER_NEEDS,
    ...tenantNeeds(installation),
    need(['get', 'update'], 'leases.coordination.k8s.io', 'elect a leader', lease),
    need(['create'], 'leases.coordination.k8s.io', 'elect a leader', { namespace }),
    ...when(
      !flagOf(installation, 'tls-cert-file'),
      need(['get', 'update'], 'secrets', 'keep its certificate', { namespace, name: getSecretName(service) }),
      need(['create'], 'secrets', 'keep its certificate', { namespace }),
      ...ownApiServices.map(({ metadata: { name } }) =>
        need(['get', 'patch'], 'apiservices.apiregistration.k8s.io', 'set its caBundle', { name }),
      ),
    ),
  ];
}

/** A user, with the groups that follow from its name. */
function identify(user: string): Identity {
  const namespace = /^system:serviceaccount:([^:]+):/.exec(user)?.[1];
  const groups = namespace ? ['system:serviceaccounts', `system:serviceaccounts:${namespace}`] : [];
  return { user, groups: [...groups, 'system:authenticated'] };
}

async function isAllowed(installation: Installation, identity: Identity, wanted: Need, verb: string): Promise<boolean> {
  const [qualified = '', subresource] = wanted.resource.split('/');
  const [resource, ...group] = qualified.split('.');
  const { namespace, name } = wanted;
  const resourceAttributes = { verb, group: group.join('.'), resource, subresource, namespace, name };
  const { status } = await installation.kube.request<{ status: { allowed: boolean } }>({
    method: 'POST',
    path: '/apis/authorization.k8s.io/v1/subjectaccessreviews',
    body: { spec: { ...identity, resourceAttributes } },
    signal: installation.signal,
  });
  return status.allowed;
}

async function review(installation: Installation, identity: Identity, needs: Need[], fix: string): Promise<Finding[]> {
  const limit = pLimit(CONCURRENT_REVIEWS);
  const refusals = await Promise.all(
    needs.map(async (wanted) => {
      const { verbs, resource, namespace, name, purpose } = wanted;
      const allowed = await limit.map(verbs, (verb) => isAllowed(installation, identity, wanted, verb));
      const denied = verbs.filter((_, index) => !allowed[index]);
      if (denied.length === 0) return [];
      const object = [resource, name, namespace && `in ${namespace}`].filter(Boolean).join(' ');
      return problem(`${identity.user} may not ${denied.join(' or ')} ${object}, so it cannot ${purpose}`, fix);
    }),
  );
  const findings = refusals.flat();
  return findings.length > 0 ? findings : [ok(`${identity.user} may do what it needs to`)];
}

async function controllerUsers(installation: Installation): Promise<string[]> {
  const version = await find<{ gitVersion?: string }>(installation, '/version');
  const onGke = version?.gitVersion?.includes('-gke') ? [GKE_CONTROLLER_USER] : [];
  const named = flagValues(installation, 'controller-user').flatMap((user) => user.trim() || []);
  return [...new Set([HPA_CONTROLLER_USER, ...onGke, ...named])];
}

function reviewController(installation: Installation, user: string): Promise<Finding[]> {
  const reads = [
    need(['get'], '*.custom.metrics.k8s.io/*', 'read Pods and Object metrics'),
    need(['list'], '*.external.metrics.k8s.io', 'read External metrics'),
  ];
  const isInManifests = user === HPA_CONTROLLER_USER || user === GKE_CONTROLLER_USER;
  const how = isInManifests ? REAPPLY : "list it in the chart's controllerUsers, or make a ClusterRoleBinding";
  return review(installation, identify(user), reads, `bind the ClusterRole tidegauge-metrics-reader to it: ${how}`);
}

export async function checkPermissions(installation: Installation): Promise<Finding[]> {
  const { deployment, service } = installation;
  const account = deployment ? (deployment.spec.template.spec.serviceAccountName ?? 'default') : service.name;
  const adapter = identify(`system:serviceaccount:${service.namespace}:${account}`);
  const controllers = await controllerUsers(installation);
  const findings = await Promise.all([
    review(installation, adapter, adapterNeeds(installation), `${REAPPLY}; manifests/base/rbac.yaml has the rule`),
    ...controllers.map((user) => reviewController(installation, user)),
  ]);
  return findings.flat();
}
