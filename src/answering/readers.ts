import type { MetricRequest } from '../api/provider.ts';
import type { Catalog } from '../definitions/catalog.ts';
import type { Binding } from '../definitions/definition.ts';
import { ceilingFor } from '../values/guard.ts';
import { toReader } from './items.ts';

const METRIC_TYPES = { external: ['External'], custom: ['Pods', 'Object'] } as const;

/** Every Binding whose autoscaler may be making the request. */
export function bindingsForRequest({ index }: Catalog, request: MetricRequest): Binding[] {
  const { api, namespace = '', metric, metricSelectorText } = request;
  return METRIC_TYPES[api].flatMap((type) => index.withSelector(namespace, type, metric, metricSelectorText));
}

/** The guard's ceiling for an answer that no Definition gives: it suits every autoscaler that may be asking. */
export function ceilingForRequest({ index }: Catalog, request: MetricRequest, items: number): bigint {
  const { api, namespace = '', metric, metricSelectorText } = request;
  const bindings = METRIC_TYPES[api].flatMap((type) =>
    index.distinctReaders(namespace, type, metric, metricSelectorText),
  );
  const readers = bindings.map((binding) => toReader(binding, items));
  return ceilingFor(readers, items, request.api === 'external');
}
