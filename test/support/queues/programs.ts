import type { ProgramGroup } from '../../../tools/programs.ts';

export const VALKEY = { name: 'valkey', packages: ['valkey-server=9.1.0'], binaries: ['valkey-server'] } as const;
/** Its consumer groups report no lag. */
export const REDIS_6 = {
  name: 'redis-6',
  packages: ['redis-server=6.2.6'],
  binaries: ['redis-server'],
  exact: true,
} as const;
/** Its consumer groups report a wrong lag after a trim, so no other version will do. */
export const REDIS_7 = {
  name: 'redis-7',
  packages: ['redis-server=7.2.4'],
  binaries: ['redis-server'],
  exact: true,
} as const;
export const RABBITMQ = {
  name: 'rabbitmq',
  packages: ['rabbitmq-server=4.2.5'],
  binaries: ['rabbitmq-server', 'epmd'],
} as const;
export const POSTGRES = { name: 'postgres', packages: ['postgresql=18.6'], binaries: ['postgres', 'initdb'] } as const;
/** moto stands in for SQS, and librdkafka's mock cluster for Kafka. Not any Python will do. */
export const PYTHON_MOCKS = {
  name: 'python-mocks',
  packages: ['python=3.13', 'moto=5.1.22', 'python-confluent-kafka=2.14.0'],
  binaries: ['python', 'moto_server'],
} as const;

/** To install ahead of the tests. nats-server is not on conda-forge: it comes from the system's packages. */
export const QUEUE_PROGRAMS: readonly ProgramGroup[] = [VALKEY, REDIS_6, REDIS_7, RABBITMQ, POSTGRES, PYTHON_MOCKS];
