import { toLabelSelector } from '../kube/selector.ts';
import type { Answer, MetricDetail, MetricItem } from './provider.ts';
import type { Target } from './target.ts';

function timeOf({ timestamp }: MetricItem): string {
  return `${new Date(timestamp).toISOString().slice(0, 19)}Z`;
}

function windowOf({ windowSeconds }: MetricItem): number | undefined {
  return windowSeconds === undefined ? undefined : Math.round(windowSeconds);
}

function itemEncoder({ request, version }: Target): (item: MetricItem) => object {
  const metricName = request.metric;
  if (request.api === 'external') {
    return (item) => ({
      metricName,
      metricLabels: item.labels ?? {},
      timestamp: timeOf(item),
      window: windowOf(item),
      value: item.value,
    });
  }
  const selector = request.metricSelector.length > 0 ? toLabelSelector(request.metricSelector) : null;
  if (version === 'v1beta1') {
    return (item) => ({
      describedObject: item.object,
      metricName,
      timestamp: timeOf(item),
      window: windowOf(item),
      value: item.value,
      selector,
    });
  }
  const metric = { name: metricName, selector };
  return (item) => ({
    describedObject: item.object,
    metric,
    timestamp: timeOf(item),
    windowSeconds: windowOf(item),
    value: item.value,
  });
}

export function encodeAnswer(target: Target, { items }: Answer): string {
  const { group, version } = target;
  const apiVersion = `${group.name}/${version}`;
  return JSON.stringify({ kind: group.listKind, apiVersion, metadata: {}, items: items.map(itemEncoder(target)) });
}

export function encodeDetails(items: MetricDetail[]): string {
  return JSON.stringify({ kind: 'MetricDetailList', apiVersion: 'tidegauge.dev/v1alpha1', items });
}
