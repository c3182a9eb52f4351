import type { FromSchema } from 'json-schema-to-ts';
import { LRUCache } from 'lru-cache';
import { type LabelSelector, toLabelSelector } from '../kube/selector.ts';
import type { ApiGroup } from './groups.ts';
import type { MetricItem, MetricRequest } from './provider.ts';
import { CUSTOM_VALUE_V1BETA1, CUSTOM_VALUE_V1BETA2, EXTERNAL_VALUE, valueListSchema } from './schemas.ts';

/** How one version of one API writes a metric's values. */
interface Encoding {
  listSchema: object;
  encodeItems(items: readonly MetricItem[], request: MetricRequest): object[];
}

// Formatting a date costs as much as the rest of an item, and most items share a few recent seconds.
const times = new LRUCache<number, string>({
  max: 64,
  memoMethod: (seconds) => `${new Date(seconds * 1000).toISOString().slice(0, 19)}Z`,
});

const formatTime = ({ timestamp }: MetricItem): string => times.memo(Math.floor(timestamp / 1000));

const roundWindow = ({ windowSeconds }: MetricItem): number | undefined => windowSeconds && Math.round(windowSeconds);

const encodeSelector = ({ metricSelector }: MetricRequest): LabelSelector | null =>
  metricSelector.length > 0 ? toLabelSelector(metricSelector) : null;

const external: Encoding = {
  listSchema: valueListSchema(EXTERNAL_VALUE),
  encodeItems: (items, { metric }) =>
    items.map(
      (item): FromSchema<typeof EXTERNAL_VALUE> => ({
        metricName: metric,
        metricLabels: item.labels ?? {},
        timestamp: formatTime(item),
        window: roundWindow(item),
        value: item.value,
      }),
    ),
};

const customV1beta1: Encoding = {
  listSchema: valueListSchema(CUSTOM_VALUE_V1BETA1),
  encodeItems(items, request) {
    const selector = encodeSelector(request);
    return items.map(
      (item): FromSchema<typeof CUSTOM_VALUE_V1BETA1> => ({
        describedObject: item.object,
        metricName: request.metric,
        timestamp: formatTime(item),
        window: roundWindow(item),
        value: item.value,
        selector,
      }),
    );
  },
};

const customV1beta2: Encoding = {
  listSchema: valueListSchema(CUSTOM_VALUE_V1BETA2),
  encodeItems(items, request) {
    const metric = { name: request.metric, selector: encodeSelector(request) };
    return items.map(
      (item): FromSchema<typeof CUSTOM_VALUE_V1BETA2> => ({
        describedObject: item.object,
        metric,
        timestamp: formatTime(item),
        windowSeconds: roundWindow(item),
        value: item.value,
      }),
    );
  },
};

export function getEncoding({ api }: ApiGroup, version: string): Encoding {
  if (api === 'external') return external;
  return version === 'v1beta1' ? customV1beta1 : customV1beta2;
}
