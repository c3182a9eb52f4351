import schema from '../../../schemas/collectors/requests-per-second.json' with { type: 'json' };
import { UsageError } from '../../support/flags.ts';
import { isPlainMetricName } from '../../support/prometheus-names.ts';
import { SKIPPER_COUNTER } from '../skipper/rate-query.ts';
import type { Source } from '../source.ts';
import { createRequestsPerSecondCollector } from './collector.ts';

export const requestsPerSecond: Source = {
  name: 'requests-per-second',
  schema,
  flags: [
    {
      name: 'external-rps-metric-name',
      value: 'NAME',
      default: SKIPPER_COUNTER,
      help: 'the Prometheus counter behind requests-per-second metrics',
    },
  ],
  createCollector({ flags, services }) {
    const counter = flags.text('external-rps-metric-name') ?? SKIPPER_COUNTER;
    if (!isPlainMetricName(counter)) {
      throw new UsageError(`--external-rps-metric-name cannot be "${counter}"; write the name of a Prometheus metric`);
    }
    return createRequestsPerSecondCollector(services, counter);
  },
};
