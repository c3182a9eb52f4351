import t from 'tap';
import { Store } from '../../../../src/collection/store.ts';
import { CollectorFactory } from '../../../../src/collectors/factory.ts';
import { Definer } from '../../../../src/definitions/definer.ts';
import { DEFAULT_POLICY } from '../../../../src/definitions/options.ts';
import { createDatadogCollector } from '../../../../src/integrations/datadog/source/collector.ts';
import type { HttpRequest } from '../../../../src/net/http.ts';
import { silentLogger as logger } from '../../../../src/support/logger.ts';
import { fakeClock } from '../../../support/fake-clock.ts';
import { testBackend } from '../../../support/services.ts';

t.test('70 metrics that began at different times come to share their requests', async (t) => {
  const clock = fakeClock();
  const backend = testBackend('http://datadog.test', { owner: 'operator' });
  const calls: { at: number; queries: string[] }[] = [];
  async function request({ query }: HttpRequest) {
    const queries = query!.get('query')!.split(',');
    calls.push({ at: clock.monotonic(), queries });
    const series = queries.map((_query, index) => ({ query_index: index, pointlist: [[clock.now(), 1]] }));
    return { status: 200, headers: {}, body: JSON.stringify({ status: 'ok', series }) };
  }
  const settings = { endpoints: [backend], variables: new Map(), maxAgeMs: 120_000, minWindowMs: 300_000 };
  const factory = new CollectorFactory([createDatadogCollector({ http: { request }, clock } as any, settings)]);
  const definer = new Definer({ factory, backends: { default: () => backend }, policy: DEFAULT_POLICY, logger } as any);
  const store = new Store({ factory, clock, logger, keepsWarm: () => true } as any);
  t.teardown(() => store.stop());

  for (let index = 0; index < 70; index++) {
    const subject = { namespace: `team-${index % 7}`, type: 'External', name: 'load', selector: [] } as const;
    const origin = { kind: 'DatadogMetric', name: 'load' } as const;
    const claim = { origin, collector: 'datadog', config: { query: `avg:m${index}{*}` }, common: {} };
    store.acquire(definer.define(claim, subject).definition!, undefined, subject);
    await clock.advance(430);
  }
  await clock.advance(400_000);
  const steady = calls.filter(({ at }) => at >= 100_000 && at < 400_000);
  t.ok(steady.length <= 30, `${steady.length} requests in ten rounds`);
  t.equal(steady.flatMap(({ queries }) => queries).length, 700, 'and each query ran every 30 s');
});
