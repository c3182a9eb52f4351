import { LRUCache } from 'lru-cache';
import type { Answer, MetricRequest } from '../../api/provider.ts';
import { requestPath } from '../../api/request-path.ts';
import { parseQuantity } from '../../kube/quantity.ts';
import type { Clock } from '../../support/clock.ts';
import { asMetricError, type MetricError } from '../../support/errors.ts';
import type { Logger } from '../../support/logger.ts';

export type ShadowResult = 'match' | 'differs' | 'own_error' | 'delegate_error' | 'both_error';

export interface ShadowOptions {
  clock: Clock;
  logger: Logger;
  /** The largest difference that still matches, as a share of the larger value. */
  tolerance: number;
  onResult(namespace: string, result: ShadowResult): void;
}

/** Reduces an answer to what the controller would use. */
interface Side {
  value?: number;
  objects?: number;
  error?: MetricError;
}

const LOG_EVERY_MS = 60_000;
const MAX_REMEMBERED = 10_000;

async function readSide({ api }: MetricRequest, answer: Promise<Answer>): Promise<Side> {
  try {
    const { items } = await answer;
    const sum = items.reduce((total, { value }) => total + (parseQuantity(value) ?? 0), 0);
    return api === 'external' ? { value: sum } : { value: sum / Math.max(items.length, 1), objects: items.length };
  } catch (error) {
    return { error: asMetricError(error) };
  }
}

function compareSides(own: Side, theirs: Side, tolerance: number): ShadowResult {
  if (own.value === undefined) return theirs.value === undefined ? 'both_error' : 'own_error';
  if (theirs.value === undefined) return 'delegate_error';
  // One adapter rounds to a thousandth where another truncates.
  const allowed = Math.max(Math.max(own.value, theirs.value) * tolerance, 0.0011);
  const close = Math.abs(own.value - theirs.value) <= allowed && (own.value === 0) === (theirs.value === 0);
  return close && own.objects === theirs.objects ? 'match' : 'differs';
}

/** Compares Tidegauge's answers with the delegates', which are the ones served. */
export class Shadow {
  readonly #options: ShadowOptions;
  readonly #loggedAt = new LRUCache<string, number>({ max: MAX_REMEMBERED });

  constructor(options: ShadowOptions) {
    this.#options = options;
  }

  /** Never rejects. A metric that nothing here defines is not compared. */
  async compare(request: MetricRequest, ownAnswer: Promise<Answer>, theirAnswer: Promise<Answer>): Promise<void> {
    const { clock, logger, tolerance } = this.#options;
    const [own, theirs] = await Promise.all([readSide(request, ownAnswer), readSide(request, theirAnswer)]);
    if (own.error?.reason === 'NotFound') return;
    const result = compareSides(own, theirs, tolerance);
    this.#options.onResult(request.namespace ?? '', result);
    if (result === 'match' || result === 'both_error') return;
    const path = requestPath(request);
    const loggedAt = this.#loggedAt.get(`${result} ${path}`);
    if (loggedAt !== undefined && clock.monotonic() - loggedAt < LOG_EVERY_MS) return;
    this.#loggedAt.set(`${result} ${path}`, clock.monotonic());
    const shown = ({ error, ...rest }: Side): object => (error ? { error: error.message } : rest);
    const { namespace, metric } = request;
    logger.warn({ namespace, metric, path, result, own: shown(own), delegate: shown(theirs) }, 'shadow difference');
  }
}
