import { ConnectionPool } from '../../collectors/connections/pool.ts';
import { AWS_REGION } from '../../net/aws.ts';
import { makeBackend } from '../../net/make-backend.ts';
import { createKafkaCollector } from '../../sources/kafka/collector.ts';
import { createNatsCollector } from '../../sources/nats/collector.ts';
import { createPostgresCollector } from '../../sources/postgres/collector.ts';
import { createRabbitmqCollector } from '../../sources/rabbitmq/collector.ts';
import { createRedisCollector } from '../../sources/redis/collector.ts';
import { createSqsCollector, sqsBackendKey, sqsEndpoint } from '../../sources/sqs/collector.ts';
import { UsageError, usage } from '../../support/flags.ts';
import type { AssemblyContext, Feature } from '../feature.ts';

function offerAwsIdentity(context: AssemblyContext): void {
  const { flags } = context;
  const regions = flags.list('aws-region').map((region) => region.toLowerCase());
  const invalid = regions.find((region) => !AWS_REGION.test(region));
  if (invalid) throw new UsageError(`--aws-region cannot be "${invalid}"; write a region such as eu-west-1`);
  if (!flags.boolean('aws-external-metrics')) return;
  // kube-metrics-adapter starts without a region too, so its Deployments must.
  if (regions.length === 0)
    context.services.logger.warn({}, '--aws-external-metrics has no effect without --aws-region');
  for (const region of regions) {
    const urls = [flags.text('aws-sqs-endpoint')?.replaceAll('{region}', region) ?? sqsEndpoint(region)];
    const auth = { type: 'sigv4', service: 'sqs', region } as const;
    const backend = usage('aws-sqs-endpoint', () =>
      makeBackend({ name: `SQS in ${region}`, owner: 'operator', urls, auth }),
    );
    if (!/^https?:/.test(backend.urls[0] ?? ''))
      throw new UsageError('--aws-sqs-endpoint must be an http or https URL');
    context.setDefaultBackend(sqsBackendKey(region), backend);
  }
}

export const queues: Feature = {
  flags: [
    {
      name: 'aws-external-metrics',
      help: "let every namespace read SQS queue lengths with the adapter's own AWS identity, in the regions of --aws-region",
    },
    { name: 'aws-region', value: 'REGION', help: 'a region for --aws-external-metrics; repeatable, or with commas' },
    {
      name: 'aws-sqs-endpoint',
      value: 'URL',
      help: "replace AWS's public SQS endpoint for --aws-external-metrics; {region} in it stands for the region",
    },
  ],
  assemble(context) {
    offerAwsIdentity(context);
    const { services } = context;
    const pool = new ConnectionPool(services);
    return {
      collectors: [
        createRedisCollector(pool),
        createRabbitmqCollector(services),
        createKafkaCollector(pool),
        createNatsCollector(pool),
        createPostgresCollector(pool),
        createSqsCollector(services),
      ],
      close: () => pool.close(),
    };
  },
};
