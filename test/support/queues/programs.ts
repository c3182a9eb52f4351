import type { ProgramGroup } from '../../../tools/programs.ts';

export const VALKEY = { name: 'valkey', packages: ['valkey-server=9.1.0'], binaries: ['valkey-server'] } as const;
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
export const QUEUE_PROGRAMS: readonly ProgramGroup[] = [VALKEY, RABBITMQ, POSTGRES, PYTHON_MOCKS];
