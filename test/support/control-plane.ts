import { generateKeyPairSync } from 'node:crypto';
import { join } from 'node:path';
import { ETCD, KUBERNETES, KUBERNETES_1_21, programs } from '../../tools/programs.ts';
import { conditionOf, createAdmin } from './admin.ts';
import { createAuthority, type KeyPair } from './certificates.ts';
import { eventually } from './eventually.ts';
import { freePort, type Process, runProcess, scratchDirectory, startProcess } from './processes.ts';

const CONTROLLERS = ['horizontalpodautoscaling', 'deployment', 'replicaset', 'namespace', 'clusterrole-aggregation'];
// Start-up is mostly allocation, so collecting less often saves much of its CPU time.
const GO_ENV = { GOGC: '400' };

export interface ControlPlaneOptions {
  version?: '1.21';
  /** False leaves it out, until `startControllerManager` is called. */
  controllerManager?: boolean;
  /** Beyond the usual ones, such as "garbagecollector" or "statefulset". */
  controllers?: string[];
  hpaSyncPeriod?: string;
  /** For the API server. HPAScaleToZero is on unless this turns it off. */
  featureGates?: Record<string, boolean>;
  apiServerFlags?: string[];
  controllerManagerFlags?: string[];
}

export interface ApiServiceOptions {
  group: string;
  version: string;
  /** On 127.0.0.1. Its certificate must name `<service>.<namespace>.svc`; see `servingCertificate`. */
  port: number;
  service?: string;
  namespace?: string;
  /** PEM. By default the control plane's own `ca`. */
  ca?: string;
  versionPriority?: number;
  /** False returns without waiting for it to be Available. */
  wait?: boolean;
}

export type ControlPlane = Awaited<ReturnType<typeof startControlPlane>>;
type Scratch = ReturnType<typeof scratchDirectory>;

const base64 = (text: string) => Buffer.from(text).toString('base64');

async function createPki() {
  const [ca, clientCa, frontProxyCa] = await Promise.all([
    createAuthority('serving-ca'),
    createAuthority('client-ca'),
    createAuthority('front-proxy-ca'),
  ]);
  return {
    /** Signs serving certificates. */
    ca,
    /** Signs users' certificates. */
    clientCa,
    frontProxyCa,
    /** What the API server shows to an aggregated API. */
    frontProxy: await frontProxyCa.issue({ commonName: 'front-proxy-client' }),
    admin: await clientCa.issue({ commonName: 'admin', organizations: ['system:masters'] }),
  };
}

async function credentialFlags(pki: Awaited<ReturnType<typeof createPki>>, { write }: Scratch): Promise<string[]> {
  const serving = await pki.ca.issue({ commonName: 'kube-apiserver', hosts: ['127.0.0.1', 'localhost'] });
  const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  return [
    `--tls-cert-file=${write('apiserver.crt', serving.cert)}`,
    `--tls-private-key-file=${write('apiserver.key', serving.key)}`,
    `--client-ca-file=${write('client-ca.crt', pki.clientCa.cert)}`,
    '--service-account-issuer=https://kubernetes.default.svc',
    `--service-account-key-file=${write('sa.pub', String(publicKey.export({ type: 'spki', format: 'pem' })))}`,
    `--service-account-signing-key-file=${write('sa.key', String(privateKey.export({ type: 'sec1', format: 'pem' })))}`,
    `--requestheader-client-ca-file=${write('front-proxy-ca.crt', pki.frontProxyCa.cert)}`,
    '--requestheader-allowed-names=front-proxy-client',
    '--requestheader-username-headers=X-Remote-User',
    '--requestheader-group-headers=X-Remote-Group',
    '--requestheader-extra-headers-prefix=X-Remote-Extra-',
    `--proxy-client-cert-file=${write('front-proxy.crt', pki.frontProxy.cert)}`,
    `--proxy-client-key-file=${write('front-proxy.key', pki.frontProxy.key)}`,
  ];
}

function etcdFlags(dataDirectory: string, clientUrl: string, peerUrl: string): string[] {
  return [
    `--data-dir=${dataDirectory}`,
    `--listen-client-urls=${clientUrl}`,
    `--advertise-client-urls=${clientUrl}`,
    `--listen-peer-urls=${peerUrl}`,
    `--initial-advertise-peer-urls=${peerUrl}`,
    `--initial-cluster=default=${peerUrl}`,
    '--unsafe-no-fsync',
  ];
}

function apiServerFlags(options: ControlPlaneOptions, port: number, etcdUrl: string): string[] {
  const gates = Object.entries({ HPAScaleToZero: true, ...options.featureGates });
  return [
    `--etcd-servers=${etcdUrl}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    `--secure-port=${port}`,
    // The only reconciler that accepts a loopback address.
    '--endpoint-reconciler-type=none',
    '--service-cluster-ip-range=10.96.0.0/24',
    '--authorization-mode=RBAC',
    '--disable-admission-plugins=ServiceAccount',
    '--enable-priority-and-fairness=false',
    '--profiling=false',
    `--feature-gates=${gates.map(([gate, on]) => `${gate}=${on}`).join(',')}`,
    ...(options.apiServerFlags ?? []),
  ];
}

function controllerManagerFlags(options: ControlPlaneOptions, kubeconfig: string): string[] {
  return [
    `--kubeconfig=${kubeconfig}`,
    '--use-service-account-credentials',
    '--secure-port=0',
    ...(options.version === '1.21' ? ['--port=0'] : []),
    '--leader-elect=false',
    '--kube-api-qps=500',
    '--kube-api-burst=1000',
    `--controllers=${[...CONTROLLERS, ...(options.controllers ?? [])].join(',')}`,
    `--horizontal-pod-autoscaler-sync-period=${options.hpaSyncPeriod ?? '1s'}`,
    '--horizontal-pod-autoscaler-downscale-stabilization=0s',
    ...(options.controllerManagerFlags ?? []),
  ];
}

/** A real etcd, kube-apiserver and kube-controller-manager on loopback. There is no kubelet; see `startKubelet`. */
export async function startControlPlane(options: ControlPlaneOptions = {}) {
  const { etcd: etcdBinary } = await programs(ETCD);
  const binaries = await programs(options.version === '1.21' ? KUBERNETES_1_21 : KUBERNETES);
  const directory = scratchDirectory('plane');
  const [port, etcdPort, peerPort] = await Promise.all([freePort(), freePort(), freePort()]);
  const url = `https://127.0.0.1:${port}`;
  const etcdUrl = `http://127.0.0.1:${etcdPort}`;
  const pki = await createPki();
  const admin = createAdmin(url, pki.ca.cert, pki.admin);
  const serverFlags = [...(await credentialFlags(pki, directory)), ...apiServerFlags(options, port, etcdUrl)];
  const cleanups: (() => unknown)[] = [];
  let kubeconfigs = 0;
  let apiServer: Process | undefined;
  let controllerManager: Process | undefined;

  /** `user` is a key pair, or a kubeconfig's user entry such as `{ token }`. Returns the file's path. */
  function kubeconfigFor(user: KeyPair | Record<string, unknown>, namespace?: string): string {
    const { cert, key } = user as KeyPair;
    const entry = cert ? { 'client-certificate-data': base64(cert), 'client-key-data': base64(key) } : user;
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'local',
      clusters: [{ name: 'local', cluster: { server: url, 'certificate-authority-data': base64(pki.ca.cert) } }],
      users: [{ name: 'local', user: entry }],
      contexts: [{ name: 'local', context: { cluster: 'local', user: 'local', namespace } }],
    };
    return directory.write(`kubeconfig${kubeconfigs++ || ''}`, JSON.stringify(config));
  }
  const kubeconfig = kubeconfigFor(pki.admin);

  async function startApiServer(extraFlags: string[] = []): Promise<void> {
    await apiServer?.stop();
    apiServer = startProcess(binaries['kube-apiserver'], [...serverFlags, ...extraFlags], { env: GO_ENV });
    await apiServer.until('the API server to be ready', () => admin.get('/readyz'));
    await apiServer.until('the default namespace', () => admin.get('/api/v1/namespaces/default'));
  }

  function startControllerManager(): void {
    const flags = controllerManagerFlags(options, kubeconfig);
    controllerManager ??= startProcess(binaries['kube-controller-manager'], flags, { env: GO_ENV });
  }

  /** Creates the ServiceAccount if need be. */
  async function serviceAccountToken(namespace: string, name: string): Promise<string> {
    const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name } };
    if (!(await admin.find(account))) await admin.apply(account);
    const body = { spec: { expirationSeconds: 7 * 86_400 } };
    return (await admin.request('POST', `${await admin.pathOf(account)}/token`, body)).status.token;
  }

  async function registerApiService(api: ApiServiceOptions): Promise<void> {
    const { group, version, port, service: name = 'tidegauge', namespace = 'tidegauge', versionPriority = 100 } = api;
    if (!(await admin.find(`/api/v1/namespaces/${namespace}`))) await admin.namespace(namespace);
    const external = { type: 'ExternalName', externalName: '127.0.0.1' };
    const caBundle = base64(api.ca ?? pki.ca.cert);
    const apiService = {
      apiVersion: 'apiregistration.k8s.io/v1',
      kind: 'APIService',
      metadata: { name: `${version}.${group}` },
      spec: {
        group,
        version,
        service: { namespace, name, port },
        caBundle,
        groupPriorityMinimum: 100,
        versionPriority,
      },
    };
    const service = { apiVersion: 'v1', kind: 'Service', metadata: { namespace, name }, spec: external };
    // Several APIs are registered at once, and 1.21 refuses all but one of the applies that race to create their Service.
    await admin.apply(service).catch((error) => (error.status === 409 ? admin.apply(service) : Promise.reject(error)));
    await admin.apply(apiService);
    if (api.wait === false) return;
    await eventually(`${version}.${group} to be Available`, async () => {
      const available = conditionOf(await admin.get(apiService), 'Available');
      if (available?.status !== 'True') throw new Error(available?.message);
      return admin.get(`/apis/${group}/${version}`);
    });
  }

  const etcd = startProcess(
    etcdBinary,
    etcdFlags(join(directory.path, 'etcd'), etcdUrl, `http://127.0.0.1:${peerPort}`),
    { env: { ...GO_ENV, ...(process.arch === 'arm64' && { ETCD_UNSUPPORTED_ARCH: 'arm64' }) } },
  );

  async function stop(): Promise<void> {
    await Promise.allSettled(cleanups.splice(0).map(async (cleanup) => cleanup()));
    await Promise.all([controllerManager?.stop(), apiServer?.stop(), etcd.stop()]);
    admin.agent.destroy();
    directory.remove();
  }

  try {
    await etcd.until('etcd to be ready', async () => (await fetch(`${etcdUrl}/version`)).text());
    await startApiServer();
    if (options.controllerManager !== false) startControllerManager();
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    ...admin,
    url,
    etcdUrl,
    pki,
    binaries,
    /** Removed on `stop`. The API server rereads client-ca.crt, front-proxy-ca.crt and front-proxy.{crt,key} in it. */
    directory,
    /** The path of the administrator's. */
    kubeconfig,
    kubeconfigFor,
    serviceAccountToken,
    serviceAccountKubeconfig: async (namespace: string, name: string) =>
      kubeconfigFor({ token: await serviceAccountToken(namespace, name) }, namespace),
    kubectl: (args: string[], { input, as = kubeconfig }: { input?: string; as?: string } = {}) =>
      runProcess(binaries.kubectl, [`--cache-dir=${join(directory.path, 'kubectl')}`, ...args], {
        input,
        env: { KUBECONFIG: as },
      }),
    servingCertificate: (service = 'tidegauge', namespace = 'tidegauge') =>
      pki.ca.issue({ commonName: service, hosts: [`${service}.${namespace}.svc`, 'localhost', '127.0.0.1'] }),
    registerApiService,
    apiServerLog: () => apiServer?.log() ?? '',
    controllerManagerLog: () => controllerManager?.log() ?? '',
    /** SIGSTOP makes it hang, and SIGCONT ends that. */
    signalApiServer: (signal: NodeJS.Signals) => apiServer?.signal(signal),
    killApiServer: async () => apiServer?.stop(),
    /** On the same port and etcd, killing it first if it runs. */
    restartApiServer: startApiServer,
    startControllerManager,
    /** Runs before the control plane stops. */
    onStop: (cleanup: () => unknown) => void cleanups.push(cleanup),
    stop,
  };
}
