import { randomInt } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { get } from 'node:https';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';
import type { ControlPlane } from './control-plane.ts';
import { eventually } from './eventually.ts';

export interface PodState {
  /** Default true. */
  ready?: boolean;
  /** How long its readiness has been as it is. Default 0. */
  readyForMs?: number;
  ip?: string;
}

export interface KubeletOptions {
  /** Runs before a new pod starts, so it can listen on `ip`. It may choose the pod's state; false leaves it Pending. */
  onStart?(pod: any, ip: string): PodState | false | void | Promise<PodState | false | void>;
  /** Runs before a deleted pod goes. False leaves it Terminating, until `finish`. */
  onDelete?(pod: any): boolean | void | Promise<boolean | void>;
}

export type Kubelet = ReturnType<typeof startKubelet>;

const pathOf = ({ metadata }: any) => `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;

/** Stands in for the scheduler and a kubelet: pods run nothing, but become Ready, each with an address in 127/8. */
export function startKubelet(plane: ControlPlane, { onStart, onDelete }: KubeletOptions = {}) {
  const stopping = new AbortController();
  const handled = new Set<string>();
  // A range of its own, so that concurrent test files can use the same ports.
  const [second, third] = [randomInt(1, 255), randomInt(256)];
  let started = 0;

  function nextIp(): string {
    const count = started++;
    return `127.${second}.${(third + Math.floor(count / 250)) % 256}.${(count % 250) + 1}`;
  }

  function setState(pod: any, { ready = true, readyForMs = 0, ip = pod.status?.podIP ?? nextIp() }: PodState) {
    const since = new Date(Date.now() - readyForMs).toISOString();
    const conditions = [{ type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: since }];
    const startTime = pod.status?.startTime ?? since;
    const containerStatuses = pod.spec.containers.map(({ name, image }: any) => ({
      name,
      image,
      ready,
      state: { running: { startedAt: startTime } },
    }));
    const status = { phase: 'Running', podIP: ip, podIPs: [{ ip }], startTime, conditions, containerStatuses };
    return plane.patch(pathOf(pod), { status }, 'status');
  }

  const finish = (pod: any) => plane.raw('DELETE', `${pathOf(pod)}?gracePeriodSeconds=0`);

  async function start(pod: any): Promise<void> {
    const ip = nextIp();
    const state = await onStart?.(pod, ip);
    if (state === false) return;
    // Only a pod on a node lingers as Terminating.
    const binding = { metadata: { name: pod.metadata.name }, target: { kind: 'Node', name: 'local' } };
    if (!pod.spec.nodeName) await plane.request('POST', `${pathOf(pod)}/binding`, binding);
    await setState(pod, { ip, ...state });
  }

  async function handle(pod: any): Promise<void> {
    const { uid, deletionTimestamp } = pod?.metadata ?? {};
    const step = `${uid} ${deletionTimestamp ? 'delete' : 'start'}`;
    if (!uid || handled.has(step)) return;
    handled.add(step);
    try {
      if (deletionTimestamp) {
        if ((await onDelete?.(pod)) !== false) await finish(pod);
      } else if (pod.status.phase === 'Pending') await start(pod);
    } catch (error: any) {
      handled.delete(step);
      const podHasGone = error.status === 404 || error.status === 409;
      if (!podHasGone && !stopping.signal.aborted) console.error(`kubelet: ${error.message}`);
    }
  }

  async function follow(): Promise<void> {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const options = { agent: plane.agent, signal: stopping.signal };
      get(`${plane.url}/api/v1/pods?watch=1&resourceVersion=0`, options, resolve).on('error', reject);
    });
    for await (const line of createInterface({ input: response })) void handle(JSON.parse(line).object);
  }

  void (async () => {
    while (!stopping.signal.aborted) {
      await follow().catch(() => {});
      await delay(500, undefined, { signal: stopping.signal }).catch(() => {});
    }
  })();
  const stop = () => stopping.abort();
  plane.onStop(stop);

  return {
    setState,
    finish,
    /** Waits until a `deployment()` has exactly this many live pods, all Running, and gives them by name. */
    pods: (namespace: string, app: string, count: number): Promise<any[]> =>
      eventually(`${count} running pods of ${namespace}/${app}`, async () => {
        const { items } = await plane.get(`/api/v1/namespaces/${namespace}/pods?labelSelector=app%3D${app}`);
        const live = items.filter((pod: any) => !pod.metadata.deletionTimestamp);
        return live.length === count && live.every((pod: any) => pod.status.phase === 'Running') && live;
      }),
    stop,
  };
}
