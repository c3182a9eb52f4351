import schema from '../../../schemas/collectors/kafka.json' with { type: 'json' };
import type { Collector } from '../../collectors/collector.ts';
import {
  chooseSocketBackend,
  failOver,
  parseServers,
  type SocketDialect,
} from '../../collectors/connections/address.ts';
import { readName, readNames } from '../../collectors/connections/names.ts';
import type { ConnectionPool } from '../../collectors/connections/pool.ts';
import type { KafkaConfig } from '../../generated/kafka.ts';
import type { Backend } from '../../net/backend.ts';
import { invalidConfiguration } from '../../support/errors.ts';
import type { Broker } from './driver.ts';
import { totalLag } from './lag.ts';
import { fetchOffsets } from './offsets.ts';

type KafkaRequest = Pick<KafkaConfig, 'group' | 'uncommitted' | 'limitToPartitions'> & { topics: string[] };

export const DIALECT: SocketDialect = {
  schemes: { kafka: { port: 9092, tls: false }, kafkas: { port: 9092, tls: true } },
  example: 'kafka://host:9092',
  parameters: ['sasl'],
  logins: ['basic', 'bearer'],
};
const MECHANISMS = ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'] as const;

/** Only the backend may choose the mechanism. A tenant could otherwise have the operator's password sent as PLAIN. */
function readSettings(url: URL, { name, auth }: Backend): Pick<Broker, 'mechanism'> {
  const written = url.searchParams.get('sasl');
  if (written !== null && auth?.type !== 'basic') {
    throw invalidConfiguration(`${name} sets sasl without a user name and password`, 'add them, or remove sasl');
  }
  const mechanism = MECHANISMS.find((known) => known === (written ?? 'plain').toUpperCase());
  if (mechanism) return { mechanism };
  throw invalidConfiguration(`the sasl of ${name} is unknown`, 'write plain, scram-sha-256 or scram-sha-512');
}

export function createKafkaCollector(pool: ConnectionPool): Collector<KafkaConfig, KafkaRequest> {
  return {
    name: 'kafka',
    schema,
    registrations: [{ type: 'External', name: 'kafka' }],

    plan({ uncommitted, limitToPartitions, ...config }, context) {
      const backend = chooseSocketBackend(config.address, context, DIALECT, readSettings);
      const group = readName('group', config.group, context.subject);
      const topics = readNames('topic', config.topic, config.topics, context.subject);
      const invalid = topics.find((topic) => !/^[\w.-]{1,249}$/.test(topic));
      if (invalid !== undefined) {
        throw invalidConfiguration(`"${invalid}" is not a topic's name`, 'use letters, digits, ".", "_" and "-" only', {
          path: [config.topics?.includes(invalid) ? 'topics' : 'topic'],
        });
      }
      const description = `lag of group ${group} on ${topics.join(', ')}`;
      return { backend, request: { group, topics, uncommitted, limitToPartitions }, description };
    },

    async collect(request, context) {
      const partitions = await failOver(parseServers(context.backend, DIALECT, readSettings), context, (seed) =>
        fetchOffsets(pool, seed, request, context.signal),
      );
      const value = totalLag(partitions, request.group, request.uncommitted);
      return { kind: 'value', value, ...(request.limitToPartitions && { replicaCap: partitions.length }) };
    },
  };
}
