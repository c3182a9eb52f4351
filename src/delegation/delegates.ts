import { randomUUID } from 'node:crypto';
import type { Api } from '../api/groups.ts';
import type { Answer, MetricRequest } from '../api/provider.ts';
import { invalidConfiguration, MetricError } from '../support/errors.ts';
import type { Delegate } from './delegate.ts';

const MOST_HOPS = 8;

function listedName(request: MetricRequest): string {
  return request.api === 'external' ? request.metric : `${request.resource}/${request.metric}`;
}

/** The adapters behind this one, in order. */
export class Delegates {
  readonly all: readonly Delegate[];
  readonly #instance = randomUUID();

  constructor(all: readonly Delegate[]) {
    this.all = all;
  }

  /** Throws for a request that this process has already sent on. */
  refuseLoop({ via }: MetricRequest): void {
    if (via.length < MOST_HOPS && !via.includes(this.#instance)) return;
    const what = 'the read was delegated in a loop';
    throw invalidConfiguration(what, "point --delegate at the other adapter's own Service, and let only one delegate");
  }

  /** Throws NotReady when none is known to advertise it and one might. */
  advertise(api: Api, metric: string): boolean {
    const lists = (delegate: Delegate): boolean =>
      api === 'external'
        ? Boolean(delegate.listed(api)?.has(metric.toLowerCase()))
        : Boolean(
            delegate
              .listed(api)
              ?.keys()
              .some((name) => name.endsWith(`/${metric}`)),
          );
    if (this.all.some(lists)) return true;
    const unknown = this.all.find((delegate) => !delegate.listed(api));
    if (!unknown) return false;
    const what = `it is not known yet whether ${unknown.name} serves this metric`;
    throw new MetricError('NotReady', what, unknown.problem?.message ?? 'wait a moment');
  }

  /** Those that advertise the metric come first. The others are still asked, because KEDA advertises nothing. */
  candidates(request: MetricRequest): { delegate: Delegate; advertises: boolean }[] {
    return this.all
      .filter((delegate) => delegate.mayServe(request.api))
      .map((delegate) => ({ delegate, advertises: Boolean(delegate.listed(request.api)?.has(listedName(request))) }))
      .sort((a, b) => Number(b.advertises) - Number(a.advertises));
  }

  /** The first answer. The failure of a delegate that advertises the metric is final: another's number is not its. */
  async read(request: MetricRequest): Promise<{ answer: Answer; source: string }> {
    const failures: MetricError[] = [];
    for (const { delegate, advertises } of this.candidates(request)) {
      try {
        return { answer: await delegate.read(request, [...request.via, this.#instance]), source: delegate.name };
      } catch (error) {
        if (!(error instanceof MetricError) || (advertises && error.reason !== 'NotFound')) throw error;
        failures.push(error);
      }
    }
    throw failures.find(({ reason }) => reason !== 'NotFound') ?? notFound(failures, request);
  }
}

function notFound(failures: readonly MetricError[], { api }: MetricRequest): MetricError {
  const last = failures.at(-1);
  if (!last) return new MetricError('NotFound', `no delegate serves ${api} metrics`, 'check --delegate');
  return new MetricError('NotFound', failures.map(({ what }) => what).join(', and '), last.fix);
}
