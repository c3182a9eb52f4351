import t from 'tap';
import type { Subject } from '../../../../src/collectors/collector.ts';
import { datadogAutogenerator } from '../../../../src/integrations/datadog/autogenerate.ts';
import { trimDatadogMetric } from '../../../../src/integrations/datadog/datadog-metric.ts';
import { statusPatch } from '../../../../src/integrations/datadog/status.ts';
import { referencedName } from '../../../../src/integrations/datadog/step.ts';
import { parseSelector } from '../../../../src/kube/selector.ts';
import { MetricError } from '../../../../src/support/errors.ts';
import { hasFields, throwsWith } from '../../../support/assertions.ts';

const subjectOf = (name: string, selector = ''): Subject => ({
  namespace: 'shop',
  type: 'External',
  name,
  selector: parseSelector(selector),
});

t.test("autogeneration gives the Cluster Agent's queries and names", async (t) => {
  const generate = datadogAutogenerator({ aggregator: 'avg', rollupSeconds: 30 });
  hasFields(t, generate(subjectOf('nginx.net.request_per_s')), {
    origin: { name: 'dcaautogen-32402d8dfc05cf540928a606d78ed68c0607f7' },
    config: { query: 'avg:nginx.net.request_per_s{*}.rollup(30)' },
  });
  hasFields(t, generate(subjectOf('queue.depth', 'env=prod,env2=eu,app=worker')), {
    origin: { name: 'dcaautogen-fc08cba64e5659eb670d5903b5f40da22d465f' },
    config: { query: 'avg:queue.depth{app:worker,env2:eu,env:prod}.rollup(30)' },
  });
  const summed = datadogAutogenerator({ aggregator: 'sum', rollupSeconds: 60 });
  t.strictSame(summed(subjectOf('Shop.Open', 'Tier=Gold'))?.config, { query: 'sum:Shop.Open{Tier:Gold}.rollup(60)' });
  throwsWith(t, () => generate(subjectOf('queue.depth', 'env in (a,b)')), { message: /would widen the query/ });
  throwsWith(t, () => generate(subjectOf('a{*} + avg:b')), { message: /not the name of a Datadog metric/ });
  t.equal(generate({ ...subjectOf('queue.depth'), type: 'Pods' }), undefined);
});

t.test('references', async (t) => {
  for (const metric of ['datadogmetric@load', 'datadogmetric@shop:load', 'DatadogMetric@Shop:Load']) {
    t.equal(referencedName(metric, 'shop'), 'load');
  }
  t.equal(referencedName('load', 'shop'), undefined);
  throwsWith(t, () => referencedName('datadogmetric@bank:load', 'shop'), { message: /names another namespace/ });
  for (const rest of ['', ':load', 'shop:', 'shop:a:b', '-load', 'a b', 'load\n']) {
    throwsWith(t, () => referencedName(`datadogmetric@${rest}`, 'shop'), { message: /malformed/ });
  }
});

t.test('maxAge and timeWindow', async (t) => {
  const settings = (spec: object) => {
    const { config, common } = trimDatadogMetric({ metadata: { name: 'load' }, spec }).claim;
    return { ...config, ...common };
  };
  t.strictSame(settings({ maxAge: '10m' }), { timeWindow: '10m', maxAge: '630s' });
  t.strictSame(settings({ maxAge: '1m', timeWindow: '1h' }), { timeWindow: '1h', maxAge: '90s' });
  t.strictSame(settings({ maxAge: '0s', timeWindow: '0s' }), {});
  hasFields(t, settings({ maxAge: 'soon' }), { maxAge: 'soon' }, 'left for validation to refuse');
});

t.test('the status is written only when it changes, and keeps the last value', async (t) => {
  const noon = Date.parse('2026-01-05T12:00:00Z');
  const references = ['wpa:shop/b', 'hpa:shop/a', 'hpa:shop/a'];
  const valid = {
    state: { phase: 'valid', number: 0.35, timestamp: noon - 60_000, fallback: false },
    references,
  } as const;
  const first = statusPatch({}, valid, noon)!;
  hasFields(t, first, { currentValue: '0.35', autoscalerReferences: 'hpa:shop/a, wpa:shop/b' });
  t.equal(first.conditions?.[2]?.lastUpdateTime, '2026-01-05T11:59:00Z');
  t.equal(statusPatch(first, valid, noon + 30_000), undefined);

  const error = new MetricError('Stale', 'it is old', 'wait');
  const invalid = { state: { phase: 'invalid', error, fallback: false }, references } as const;
  const failed = statusPatch(first, invalid, noon + 60_000)!;
  hasFields(t, failed, {
    currentValue: '0.35',
    conditions: [
      { type: 'Active', status: 'True', lastTransitionTime: '2026-01-05T12:00:00Z' },
      { type: 'Valid', status: 'False', lastTransitionTime: '2026-01-05T12:01:00Z' },
      { type: 'Updated', status: 'True', lastUpdateTime: '2026-01-05T11:59:00Z' },
      { type: 'Error', status: 'True', reason: 'Unable to fetch data from Datadog', message: 'it is old; wait' },
    ],
  });
  t.equal(statusPatch(failed, invalid, noon + 90_000), undefined);

  const idle = { state: undefined, references: [] };
  const unused = statusPatch({}, idle, noon)!;
  hasFields(t, unused, { currentValue: '0', autoscalerReferences: null });
  t.equal(statusPatch(unused, idle, noon + 30_000), undefined);
});
