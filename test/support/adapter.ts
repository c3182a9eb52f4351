import { Agent } from 'node:https';
import { join } from 'node:path';
import { readManifests } from './admin.ts';
import type { ControlPlane } from './control-plane.ts';
import { exchange } from './https.ts';
import { freePort, startProcess } from './processes.ts';

export const ROOT = join(import.meta.dirname, '..', '..');
export const EXTERNAL = '/apis/external.metrics.k8s.io/v1beta1';
export const CUSTOM = '/apis/custom.metrics.k8s.io/v1beta2';

const NAMESPACE = 'tidegauge';
const APIS = [
  { group: 'external.metrics.k8s.io', version: 'v1beta1', versionPriority: 100 },
  { group: 'custom.metrics.k8s.io', version: 'v1beta1', versionPriority: 100 },
  { group: 'custom.metrics.k8s.io', version: 'v1beta2', versionPriority: 200 },
];

export interface AdapterOptions {
  /** They follow the harness's own flags, and so override them. */
  args?: string[];
  env?: Record<string, string | undefined>;
  /** What Node runs, after any flags of its own. By default the sources. */
  entry?: string | string[];
  /** False leaves the APIServices as they are, as for a second replica. */
  register?: boolean;
  /** False leaves Tidegauge's CRDs out. */
  crds?: boolean;
  /** False returns once it listens, ready or not. */
  ready?: boolean;
  /** By default the ServiceAccount's. */
  kubeconfig?: string;
  /** False passes no serving certificate. */
  certificate?: boolean;
  port?: number;
}

export type Adapter = Awaited<ReturnType<typeof startAdapter>>;

export async function installCrds(plane: ControlPlane): Promise<void> {
  await Promise.all(readManifests(join(ROOT, 'manifests/crds')).map((crd) => plane.apply(crd)));
}

/** The namespace, the ServiceAccount and the permissions that the manifests give it. */
export async function installRbac(plane: ControlPlane): Promise<void> {
  await plane.namespace(NAMESPACE);
  const kinds = /^(ServiceAccount|(Cluster)?Role(Binding)?)$/;
  const objects = readManifests(join(ROOT, 'manifests/base')).filter(({ kind }) => kinds.test(kind));
  for (const { metadata, ...object } of objects) {
    const scope = object.kind.startsWith('Cluster') ? {} : { namespace: NAMESPACE };
    await plane.apply({ ...object, metadata: { ...scope, ...metadata } });
  }
}

const installed = new WeakMap<ControlPlane, { rbac?: Promise<void>; crds?: Promise<void> }>();

async function installOnce(plane: ControlPlane, crds: boolean): Promise<void> {
  const done = installed.get(plane) ?? {};
  installed.set(plane, done);
  done.rbac ??= installRbac(plane);
  if (crds) done.crds ??= installCrds(plane);
  await Promise.all([done.rbac, done.crds]);
}

async function certificateFlags(plane: ControlPlane, port: number): Promise<string[]> {
  const { cert, key } = await plane.servingCertificate();
  return [
    `--tls-cert-file=${plane.directory.write(`adapter-${port}.crt`, cert)}`,
    `--tls-private-key-file=${plane.directory.write(`adapter-${port}.key`, key)}`,
  ];
}

/** Runs one replica of `tidegauge serve` under its ServiceAccount. It stops with the control plane. */
export async function startAdapter(plane: ControlPlane, options: AdapterOptions = {}) {
  await installOnce(plane, options.crds !== false);
  const port = options.port ?? (await freePort());
  const args = [
    ...[options.entry ?? join(ROOT, 'src/cli/main.ts')].flat(),
    'serve',
    `--kubeconfig=${options.kubeconfig ?? (await plane.serviceAccountKubeconfig(NAMESPACE, 'tidegauge'))}`,
    `--namespace=${NAMESPACE}`,
    '--bind-address=127.0.0.1',
    `--secure-port=${port}`,
    '--metrics-address=127.0.0.1:0',
    ...(options.certificate === false ? [] : await certificateFlags(plane, port)),
    ...(options.args ?? []),
  ];
  const child = startProcess(process.execPath, args, { env: options.env });
  const agent = new Agent({ ca: plane.pki.ca.cert, ...plane.pki.frontProxy, keepAlive: true });
  const url = `https://127.0.0.1:${port}`;

  /** SIGTERM, as a kubelet would send. Resolves with the exit status. */
  const stop = (signal: NodeJS.Signals = 'SIGTERM') => {
    agent.destroy();
    return child.stop(signal);
  };
  plane.onStop(stop);

  /** The JSON lines of its log; with `msg`, those that have that message. */
  function logs(msg?: string): any[] {
    const lines = [child.stdout(), child.stderr()].flatMap((text) => text.split('\n').slice(0, -1));
    const entries = lines.filter((line) => line.startsWith('{"')).map((line) => JSON.parse(line));
    return entries.filter((entry) => msg === undefined || entry.msg === msg);
  }

  /** Asks this replica directly, as the API server's front proxy would. */
  function read(path: string, { user = 'admin', groups = ['system:masters'], headers = {} } = {}) {
    return exchange(url + path, { agent, headers: { 'x-remote-user': user, 'x-remote-group': groups, ...headers } });
  }

  /** Points the three APIServices at this replica, and waits until they are Available. */
  async function register(): Promise<void> {
    await Promise.all(APIS.map((api) => plane.registerApiService({ ...api, port })));
  }

  const { metricsPort } = await child.until('the adapter to listen', () => logs('serving')[0]);
  if (options.ready !== false) {
    // A certificate that the adapter made for itself has no CA that is known here.
    const trust = options.certificate === false ? { rejectUnauthorized: false } : { agent };
    await child.until('the adapter to be ready', async () => (await exchange(`${url}/readyz`, trust)).status === 200);
  }
  if (options.register !== false) await register();

  const metrics = async () => (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
  return {
    ...child,
    url,
    port,
    metricsPort: metricsPort as number,
    logs,
    read,
    register,
    /** The text of /metrics. */
    metrics,
    /** The sum of one of its own metrics, over the series that have these labels. Undefined if there are none. */
    async metric(name: string, labels: Record<string, string> = {}): Promise<number | undefined> {
      const pairs = Object.entries(labels).map(([key, value]) => `${key}="${value}"`);
      const series = (await metrics())
        .split('\n')
        .filter((line) => line.split(/[{ ]/, 1)[0] === name && pairs.every((pair) => line.includes(pair)));
      return series.length ? series.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0) : undefined;
    },
    stop,
  };
}
