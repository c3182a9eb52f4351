import type { Io } from '../../../cli/command.ts';
import { connectCluster } from '../../../cli/kubectl-options.ts';
import { createWatcher } from '../../../kube/reflector.ts';
import type { Flags } from '../../../support/flags.ts';
import { silentLogger } from '../../../support/logger.ts';
import type { ClusterAccess } from './simulated-cluster.ts';

const PROBE_TIMEOUT_MS = 10_000;

/** Connects as kubectl would. Rejects unless the cluster answers. */
export async function openClusterAccess(flags: Flags, io: Io): Promise<ClusterAccess & Disposable> {
  using starting = new DisposableStack();
  const { kube: client, mapper } = starting.use(await connectCluster(flags, io));
  await client.request({ path: '/version', timeoutMs: PROBE_TIMEOUT_MS });
  const watcher = starting.adopt(createWatcher({ client, clock: io.clock, logger: silentLogger }), (it) => it.stop());
  const running = starting.move();
  return { client, mapper, watcher, [Symbol.dispose]: () => running.dispose() };
}
