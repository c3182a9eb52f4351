import type { MetricRequest } from '../api/provider.ts';
import { ceilingFor } from '../collection/guard.ts';
import type { Catalog } from '../definitions/catalog.ts';
import { readerOf } from './items.ts';

/** The guard's ceiling for an answer that no Definition gives: it suits every autoscaler that may be asking. */
export function ceilingForRequest({ index }: Catalog, request: MetricRequest, items: number): bigint {
  const { api, namespace = '', metric, metricSelectorText } = request;
  const types = api === 'external' ? (['External'] as const) : (['Pods', 'Object'] as const);
  const bindings = types.flatMap((type) => index.distinctReaders(namespace, type, metric, metricSelectorText));
  const readers = bindings.map((binding) => readerOf(binding, items));
  return ceilingFor(readers, items, request.api === 'external');
}
