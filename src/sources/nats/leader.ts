import type { ServerInfo } from '@nats-io/transport-node';
import type { NatsConfig } from '../../generated/nats.ts';
import { MetricError } from '../../support/errors.ts';
import { isRecord } from '../../support/records.ts';

type ConsumerInfo = Record<string, unknown>;
type Request = Pick<NatsConfig, 'consumer' | 'domain'>;

/** Once an answer shows that the consumer is in a cluster, the collection keeps its creation time under this key. */
const CLUSTERED = 'clustered consumer';

function isBlank({ delivered, num_pending, num_ack_pending }: ConsumerInfo): boolean {
  const positions = isRecord(delivered) ? [delivered.consumer_seq, delivered.stream_seq] : [];
  return [num_pending, num_ack_pending, ...positions].every((count) => count === 0);
}

/** Whether the server that we are connected to is in a cluster, and the request is for that cluster's JetStream. */
function isAskingCluster(greeting: (ServerInfo & { domain?: string }) | undefined, { domain }: Request): boolean {
  return Boolean(greeting?.jetstream && greeting.cluster && (domain === undefined || domain === greeting.domain));
}

/**
 * In a cluster only the consumer's leader knows its counts, but other members answer too. A member that is waiting for
 * an election names no leader. A member that has not yet started the consumer sends zeros and no `cluster` field. A
 * lone server says the same of an unused consumer, so that answer is refused only if there is a sign of a cluster.
 */
export function requireLeader(
  info: ConsumerInfo,
  request: Request,
  greeting: ServerInfo | undefined,
  memory: Map<string, unknown>,
): void {
  if (isRecord(info.cluster)) {
    memory.set(CLUSTERED, info.created);
    if (info.cluster.leader) return;
    throw new MetricError('BadResponse', `consumer "${request.consumer}" has no leader`, 'wait for the election');
  }
  const replicated = isRecord(info.config) && Number(info.config.num_replicas) > 1;
  const wasClustered = memory.has(CLUSTERED) && memory.get(CLUSTERED) === info.created;
  if (isBlank(info) && (replicated || wasClustered || isAskingCluster(greeting, request))) {
    const what = `the member of the cluster that answered has not started consumer "${request.consumer}"`;
    throw new MetricError('BadResponse', what, "wait, or check the cluster's health");
  }
}
