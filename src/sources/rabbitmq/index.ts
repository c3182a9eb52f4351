import schema from '../../../schemas/collectors/rabbitmq.json' with { type: 'json' };
import type { Source } from '../source.ts';
import { createRabbitmqCollector } from './collector.ts';

export const rabbitmq: Source = {
  name: 'rabbitmq',
  schema,
  flags: [],
  // The collector speaks only HTTP, but a restricted backend with an AMQP address must be guarded too.
  schemes: { amqp: { port: 5672, tls: false }, amqps: { port: 5671, tls: true } },
  createCollector: ({ services }) => createRabbitmqCollector(services),
};
