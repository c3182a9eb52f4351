import schema from '../../../schemas/collectors/requests-per-second.json' with { type: 'json' };
import type { Collector, CollectorServices } from '../../collectors/collector.ts';
import type { RequestsPerSecondConfig } from '../../generated/requests-per-second.ts';
import { atPath } from '../../support/errors.ts';
import { planQuery, prometheusBackend, type QueryRequest } from '../prometheus/plan.ts';
import { createQueryRunner } from '../prometheus/runner.ts';
import { rateQuery } from '../skipper/rate-query.ts';

/** `counter` is a Prometheus counter of requests, with a `host` label written as skipper writes it. */
export function createRequestsPerSecondCollector(
  services: CollectorServices,
  counter: string,
): Collector<RequestsPerSecondConfig, QueryRequest> {
  return {
    name: 'requests-per-second',
    schema,
    registrations: [{ type: 'External', name: 'requests-per-second' }],
    plan: ({ hostnames, weight }, context) =>
      planQuery(
        atPath(['hostnames'], () => rateQuery(counter, hostnames, weight / 100)),
        {
          backend: prometheusBackend(context),
          subject: context.subject,
        },
      ),
    ...createQueryRunner(services),
  };
}
