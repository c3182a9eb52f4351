import type { Answer, MetricRequest } from '../../api/provider.ts';
import type { KubeClient } from '../../kube/client.ts';
import { listLiveNames, POD_RESOURCE } from '../../kube/live-objects.ts';
import { parseMilli } from '../../kube/quantity.ts';
import { MetricError } from '../../support/errors.ts';

export interface VettingOptions {
  client: KubeClient;
  /** The largest value that an item may have, in thousandths, without overflowing the controller's arithmetic. */
  getCeiling(this: void, request: MetricRequest, items: number): bigint;
}

/** Undefined where the request is not for a set of pods, or the adapter has no right to see them. */
async function livePods(request: MetricRequest, client: KubeClient): Promise<Set<string> | undefined> {
  if (request.api !== 'custom' || request.resource !== 'pods' || request.name !== '*') return undefined;
  return listLiveNames(client, POD_RESOURCE, request.namespace, request.objectSelectorText).catch((error: unknown) => {
    if (error instanceof MetricError && error.reason === 'InvalidConfiguration') return undefined;
    throw error;
  });
}

/** Stops pods that are gone and numbers that overflow from reaching the controller, which would scale wrongly. */
export async function vetAnswer(
  request: MetricRequest,
  { answer, source }: { answer: Answer; source: string },
  { client, getCeiling }: VettingOptions,
): Promise<Answer> {
  const live = await livePods(request, client);
  const items = live ? answer.items.filter(({ object }) => live.has(object?.name ?? '')) : answer.items;
  if (items.length === 0) {
    throw new MetricError('EmptyResult', `${source} has values only for pods that are gone`, 'wait for it to catch up');
  }
  const sum = items.reduce((total, { value }) => total + (parseMilli(value) ?? 0n), 0n);
  if (sum <= getCeiling(request, items.length) * BigInt(items.length)) return { items };
  const what = `${source} answered with a value too large for the HPA's arithmetic, which would scale down on it`;
  throw new MetricError('InvalidValue', what, "correct that adapter's query, or raise the target");
}
