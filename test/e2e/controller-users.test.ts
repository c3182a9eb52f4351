import { join } from 'node:path';
import t from 'tap';
import { EXTERNAL, ROOT } from '../support/adapter.ts';
import { CHART, helm } from '../support/chart.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { eventually } from '../support/eventually.ts';
import { routeToLoopback, runReplica } from '../support/installed.ts';
import { startJsonSource } from '../support/json-source.ts';
import { freePort, runProcess } from '../support/processes.ts';
import { scalingCase } from '../support/scaling.ts';
import { externalMetric } from '../support/workloads.ts';

const GKE = 'system:vpa-recommender';
const NAMED = ['CN=scaler,O=platform', 'system:serviceaccount:platform:scaler'];
const BINDING = '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/tidegauge-metrics-reader';

const plane = await startControlPlane({ controllerManager: false, apiServerFlags: ['--version=v1.34.3-gke.100'] });
t.teardown(() => plane.stop());
const [source, port] = await Promise.all([startJsonSource(t), freePort()]);
const values = { controllerUsers: NAMED, service: { port }, extraArgs: ['--allow-egress=127.0.0.0/8'] };
await helm(['install', 'tidegauge', CHART, '--create-namespace'], values, plane.kubeconfig);
await runReplica(plane, port);
await routeToLoopback(plane);

async function permissionFindings(): Promise<{ level: string; what: string; fix?: string }[]> {
  const args = [join(ROOT, 'src/cli/main.ts'), 'doctor', '-o', 'json', `--kubeconfig=${plane.kubeconfig}`];
  const { findings } = JSON.parse((await runProcess(process.execPath, args)).stdout);
  return findings.filter(({ check }: { check: string }) => check === 'Permissions');
}

t.test("under none of its names does the controller get other autoscalers' values to sum", async (t) => {
  const shop = await scalingCase(plane, 'shop');
  for (const [queue, value] of Object.entries({ mail: 30, orders: 50 })) {
    source.set(queue, value);
    await shop.autoscale(queue, 1, {
      annotations: source.annotations('backlog', queue),
      metrics: [externalMetric('backlog', { averageValue: 10 }, { queue })],
    });
  }
  await shop.serves('backlog', '30', '50');
  for (const user of [GKE, ...NAMED]) {
    const read = (path: string) =>
      plane.raw('GET', `${EXTERNAL}/namespaces/shop/${path}`, undefined, { 'impersonate-user': user });
    const { body } = await read('backlog?labelSelector=queue%3Dmail');
    t.strictSame(
      body.items?.map(({ value }: { value: string }) => value),
      ['30'],
      user,
    );
    t.equal((await read('backlog')).status, 404, user);
  }
});

t.test('doctor checks the rights of each name', async (t) => {
  const controller = 'system:serviceaccount:kube-system:horizontal-pod-autoscaler';
  t.strictSame(
    (await permissionFindings()).map(({ what }) => what),
    ['system:serviceaccount:tidegauge:tidegauge', controller, GKE, ...NAMED].map(
      (user) => `${user} may do what it needs to`,
    ),
  );

  const { subjects } = await plane.get(BINDING);
  await plane.patch(BINDING, { subjects: subjects.filter(({ kind }: { kind: string }) => kind !== 'User') });
  const problems = await eventually('the problems', async () => {
    const found = (await permissionFindings()).filter(({ level }) => level === 'problem');
    return found.length >= 6 && found;
  });
  t.strictSame(
    problems.map(({ what }) => what.split(' may not ')[0]),
    [GKE, ...NAMED].flatMap((user) => [user, user]),
  );
  t.match(problems.at(-1)?.fix, /the chart's controllerUsers/);
});
