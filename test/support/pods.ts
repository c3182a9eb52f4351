import type { Pod } from '../../src/kube/pods.ts';

/** A ready pod on loopback whose port is named "metrics". */
export function readyPod(name: string, port: number, fields: Partial<Pod> = {}): Pod {
  const ports = [{ name: 'metrics', port }];
  const state = { readySince: 0, pending: false, live: true };
  return { namespace: 'shop', name, uid: `uid-${name}`, labels: {}, ip: '127.0.0.1', ports, ...state, ...fields };
}
