import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './adapter.ts';
import { conditionOf } from './admin.ts';
import type { ControlPlane } from './control-plane.ts';
import { eventually } from './eventually.ts';
import { exchange } from './https.ts';
import { runProcess, startProcess } from './processes.ts';

export const DEPLOYMENT = '/apis/apps/v1/namespaces/tidegauge/deployments/tidegauge';
export const SERVICE = '/api/v1/namespaces/tidegauge/services/tidegauge';
export const SECRET = '/api/v1/namespaces/tidegauge/secrets/tidegauge-certificates';
export const API_SERVICES = ['v1beta1.custom', 'v1beta2.custom', 'v1beta1.external'].map(
  (name) => `/apis/apiregistration.k8s.io/v1/apiservices/${name}.metrics.k8s.io`,
);

export const decode = (base64 = '') => Buffer.from(base64, 'base64').toString();
export const encode = (text: string) => Buffer.from(text).toString('base64');

/** Builds the bundle that an image would hold, outside the checkout. Resolves with the command's path. */
export async function buildBundle({ directory }: ControlPlane): Promise<string> {
  symlinkSync(join(ROOT, 'node_modules'), join(directory.path, 'node_modules'));
  directory.write('package.json', '{"type": "module"}');
  const { code, stdout, stderr } = await runProcess(process.execPath, [join(ROOT, 'tools/build.ts'), directory.path]);
  if (code !== 0) throw new Error(stdout + stderr);
  return join(directory.path, 'dist/tidegauge.js');
}

/** Writes the chart's ConfigMap to files, and points the arguments at those. */
async function mountConfig(plane: ControlPlane, args: string[]): Promise<string[]> {
  const { data = {} } = (await plane.find('/api/v1/namespaces/tidegauge/configmaps/tidegauge')) ?? {};
  for (const [name, text] of Object.entries<string>(data)) plane.directory.write(name, text);
  return args.map((arg) => arg.replace('/etc/tidegauge/config', plane.directory.path));
}

/**
 * Stands in for a kubelet: runs the installed Deployment's container as a process, with its arguments and under its
 * ServiceAccount, until its readiness probe passes. Only the addresses and the way to the API server are added.
 */
export async function runReplica(plane: ControlPlane, port: number, main = join(ROOT, 'src/cli/main.ts')) {
  const { serviceAccountName, containers } = (await plane.get(DEPLOYMENT)).spec.template.spec;
  const [{ args, readinessProbe, livenessProbe }] = containers;
  const kubeconfig = await plane.serviceAccountKubeconfig('tidegauge', serviceAccountName);
  const local = [`--kubeconfig=${kubeconfig}`, '--bind-address=127.0.0.1', `--secure-port=${port}`];
  const child = startProcess(process.execPath, [
    main,
    ...(await mountConfig(plane, args)),
    ...local,
    '--metrics-address=127.0.0.1:0',
  ]);
  plane.onStop(() => child.stop());
  for (const { httpGet } of [livenessProbe, readinessProbe]) {
    // A kubelet verifies no certificate either.
    const probe = () => exchange(`https://127.0.0.1:${port}${httpGet.path}`, { rejectUnauthorized: false });
    await child.until(httpGet.path, async () => (await probe()).status === 200);
  }
  const { metricsPort } = JSON.parse(/^.*"msg":"serving".*$/m.exec(child.log())?.[0] ?? '');
  return { ...child, metrics: async () => (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text() };
}

export async function untilAvailable(plane: ControlPlane): Promise<void> {
  for (const path of API_SERVICES) {
    await eventually(`${path} to answer`, async () => {
      const apiService = await plane.get(path);
      const { group, version } = apiService.spec;
      return conditionOf(apiService, 'Available').status === 'True' && plane.get(`/apis/${group}/${version}`);
    });
  }
}

/** Stands in for kube-proxy: the Service then leads to the APIServices' port on loopback. */
export async function routeToLoopback(plane: ControlPlane): Promise<void> {
  await plane.patch(SERVICE, { spec: { type: 'ExternalName', externalName: '127.0.0.1' } });
  await untilAvailable(plane);
}
