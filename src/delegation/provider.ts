import type { Answer, MetricDetail, MetricRequest, MetricsProvider } from '../api/provider.ts';
import { MetricError } from '../support/errors.ts';
import type { Delegates } from './delegates.ts';
import type { Shadow } from './shadow.ts';
import { type VettingOptions, vetAnswer } from './vetting.ts';

export interface DelegationOptions extends VettingOptions {
  delegates: Delegates;
  shadow: Shadow;
  modeOf(request: MetricRequest): 'serve' | 'shadow' | 'delegate';
}

function isNotFound(error: unknown): error is MetricError {
  return error instanceof MetricError && error.reason === 'NotFound';
}

/** Sends to the delegates what `inner` does not define, and what the mode gives them. */
export class DelegatingProvider implements MetricsProvider {
  readonly #inner: MetricsProvider;
  readonly #options: DelegationOptions;

  constructor(inner: MetricsProvider, options: DelegationOptions) {
    this.#inner = inner;
    this.#options = options;
  }

  read(request: MetricRequest): Answer | Promise<Answer> {
    this.#options.delegates.refuseLoop(request);
    const mode = this.#options.modeOf(request);
    if (mode === 'serve') return this.#ownFirst(request);
    const theirs = this.#delegate(request);
    if (mode === 'shadow') {
      const own = new Promise<Answer>((resolve) => resolve(this.#inner.read(request)));
      void this.#options.shadow.compare(request, own, theirs);
    }
    return theirs;
  }

  async explain(request: MetricRequest): Promise<MetricDetail[]> {
    const mode = this.#options.modeOf(request);
    const own = await this.#inner.explain(request).catch((error: unknown) => {
      if (isNotFound(error)) return [];
      throw error;
    });
    if (mode === 'serve' && (await this.#defines(request))) return own;
    const names = this.#options.delegates.candidates(request).map(({ delegate }) => delegate.name);
    const why = mode === 'serve' ? 'nothing here defines it' : `the mode is ${mode}`;
    const delegated = {
      origin: names.join(', then ') || 'no delegate',
      autoscalers: own.flatMap(({ autoscalers }) => autoscalers),
      notes: [`delegated, because ${why}`],
    };
    return mode === 'shadow' ? [delegated, ...own] : [delegated];
  }

  *externalMetrics(): Iterable<string> {
    yield* this.#inner.externalMetrics();
    for (const delegate of this.#options.delegates.all) yield* delegate.listed('external')?.keys() ?? [];
  }

  *customMetrics(): ReturnType<MetricsProvider['customMetrics']> {
    yield* this.#inner.customMetrics();
    for (const delegate of this.#options.delegates.all) {
      for (const { name, namespaced } of delegate.listed('custom')?.values() ?? []) {
        const slash = name.indexOf('/');
        yield { resource: name.slice(0, slash), metric: name.slice(slash + 1), namespaced };
      }
    }
  }

  async #defines(request: MetricRequest): Promise<boolean> {
    try {
      await this.#inner.read(request);
      return true;
    } catch (error) {
      return !isNotFound(error);
    }
  }

  #ownFirst(request: MetricRequest): Answer | Promise<Answer> {
    try {
      const answer = this.#inner.read(request);
      return answer instanceof Promise ? answer.catch((error: unknown) => this.#after(error, request)) : answer;
    } catch (error) {
      return this.#after(error, request);
    }
  }

  async #after(own: unknown, request: MetricRequest): Promise<Answer> {
    if (!isNotFound(own)) throw own;
    try {
      return await this.#delegate(request);
    } catch (error) {
      throw isNotFound(error) ? new MetricError('NotFound', `${own.what}, and ${error.what}`, own.fix) : error;
    }
  }

  async #delegate(request: MetricRequest): Promise<Answer> {
    return vetAnswer(request, await this.#options.delegates.read(request), this.#options);
  }
}
