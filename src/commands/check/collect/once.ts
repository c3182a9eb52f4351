import type { Collector, Reading } from '../../../collectors/collector.ts';
import { CollectorFactory } from '../../../collectors/factory.ts';
import type { Clock } from '../../../support/clock.ts';
import { MetricError } from '../../../support/errors.ts';
import { fingerprint } from '../../../support/fingerprint.ts';
import { getOrCreate } from '../../../support/records.ts';

/** A survey of a large cluster can outlast a sample's max-age. */
const REUSE_MS = 60_000;

function once(collector: Collector, clock: Clock): Collector {
  const startedAt = clock.monotonic();
  const answers = new Map<string, Promise<Reading>>();
  // Such a collector joins a batch only to repeat a request.
  const batches = collector.batching?.provesAlone === false;
  return {
    name: collector.name,
    schema: collector.schema,
    registrations: collector.registrations,
    plan: collector.plan.bind(collector),
    ...(batches && { batching: collector.batching, collectMany: collector.collectMany?.bind(collector) }),
    async collect(request, context) {
      if (context.inputs.size > 0) return collector.collect(request, context);
      const period = Math.floor((clock.monotonic() - startedAt) / REUSE_MS);
      const key = fingerprint([period, request, context.backend?.fingerprint, context.pods.map(({ uid }) => uid)]);
      try {
        return await getOrCreate(answers, key, () => collector.collect(request, context));
      } catch (error) {
        // A rate needs a second scrape.
        if (error instanceof MetricError && error.reason === 'NotReady') answers.delete(key);
        throw error;
      }
    },
  };
}

/** The same collectors, which repeat their first answer when the store refreshes or retries. */
export function askingOnce(factory: CollectorFactory, clock: Clock): CollectorFactory {
  return new CollectorFactory(factory.all().map((collector) => once(collector, clock)));
}
