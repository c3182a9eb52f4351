import { toLabelSelector } from '../kube/selector.ts';
import type { Answer, MetricDetail, MetricItem } from './provider.ts';
import type { JsonResponse } from './status.ts';
import type { Target } from './target.ts';

function getWindowSeconds({ windowSeconds }: MetricItem): number | undefined {
  return windowSeconds === undefined ? undefined : Math.round(windowSeconds);
}

function itemEncoder(
  { request, version }: Target,
  formatTime: (item: MetricItem) => string,
): (item: MetricItem) => object {
  const metricName = request.metric;
  if (request.api === 'external') {
    return (item) => ({
      metricName,
      metricLabels: item.labels ?? {},
      timestamp: formatTime(item),
      window: getWindowSeconds(item),
      value: item.value,
    });
  }
  const selector = request.metricSelector.length > 0 ? toLabelSelector(request.metricSelector) : null;
  if (version === 'v1beta1') {
    return (item) => ({
      describedObject: item.object,
      metricName,
      timestamp: formatTime(item),
      window: getWindowSeconds(item),
      value: item.value,
      selector,
    });
  }
  const metric = { name: metricName, selector };
  return (item) => ({
    describedObject: item.object,
    metric,
    timestamp: formatTime(item),
    windowSeconds: getWindowSeconds(item),
    value: item.value,
  });
}

/** Encodes an Answer once, for as long as it lives and is asked for by one URL. */
export class Encoder {
  readonly #encoded = new WeakMap<Answer, JsonResponse & { target: Target }>();
  #second = Number.NaN;
  #time = '';

  encode(target: Target, answer: Answer): JsonResponse {
    let encoded = this.#encoded.get(answer);
    if (encoded?.target !== target) {
      const { group, version } = target;
      const items = answer.items.map(itemEncoder(target, this.#formatTime));
      const list = { kind: group.listKind, apiVersion: `${group.name}/${version}`, metadata: {}, items };
      encoded = { code: 200, body: JSON.stringify(list), target };
      this.#encoded.set(answer, encoded);
    }
    return encoded;
  }

  // Formatting a date costs as much as the rest of an item, and most items are of the same second.
  readonly #formatTime = ({ timestamp }: MetricItem): string => {
    const second = Math.floor(timestamp / 1000);
    if (second !== this.#second) this.#time = `${new Date(timestamp).toISOString().slice(0, 19)}Z`;
    this.#second = second;
    return this.#time;
  };
}

export function encodeDetails(items: MetricDetail[]): string {
  return JSON.stringify({ kind: 'MetricDetailList', apiVersion: 'tidegauge.dev/v1alpha1', items });
}
