import type { Collector, Reading } from '../../../collectors/collector.ts';
import { CollectorFactory } from '../../../collectors/factory.ts';
import type { Clock } from '../../../support/clock.ts';
import { MetricError } from '../../../support/errors.ts';
import { fingerprint } from '../../../support/fingerprint.ts';
import { getOrCreate } from '../../../support/records.ts';

/** An answer is reused only this long, because checking a large cluster can take longer than a sample's max-age. */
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

/** Wraps each collector so that it returns its first answer again when the store refreshes or retries. */
export function cacheAnswers(factory: CollectorFactory, clock: Clock): CollectorFactory {
  return new CollectorFactory(factory.all().map((collector) => once(collector, clock)));
}
