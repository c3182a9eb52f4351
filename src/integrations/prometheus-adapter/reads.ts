import { isResource } from '../../answering/matcher.ts';
import type { Answer, CustomRequest, MetricDetail, MetricRequest, MetricsProvider } from '../../api/provider.ts';
import { requestPath } from '../../api/request-path.ts';
import type { CollectorServices, Reading } from '../../collectors/collector.ts';
import { DEFAULT_MAX_AGE_MS } from '../../definitions/options.ts';
import { type KubeClient, qualifiedName, type RestMapping, toApiVersion } from '../../kube/client.ts';
import { listLiveNames } from '../../kube/live-objects.ts';
import type { Backend } from '../../net/backend.ts';
import type { OnNan } from '../../sources/prometheus/plan.ts';
import { createQueryRunner, type QueryRunner } from '../../sources/prometheus/runner.ts';
import { formatDuration } from '../../support/duration.ts';
import { MetricError } from '../../support/errors.ts';
import { LiveReads } from '../../support/live-reads.ts';
import { guardValue, validateValue } from '../../values/guard.ts';
import { planRuleQuery, RULE_COLLECTOR } from './collector.ts';
import { isRootScoped, type Offer } from './offers.ts';
import { renderQuery, toQueryShape, valuesByObject } from './query.ts';
import type { RuleIndex } from './rule-index.ts';

export interface RuleReadsOptions extends Pick<CollectorServices, 'http' | 'clock'> {
  client: KubeClient;
  admits(namespace: string): boolean;
  /** Throws for a namespace that may not use it. */
  backendFor(namespace: string | undefined): Backend;
  deadlineMs: number;
  onNan?: OnNan;
  index(): RuleIndex;
  getCeiling(request: MetricRequest, items: number): bigint;
}

type SeriesReading = Extract<Reading, { kind: 'series' }> & { timestamp: number };

function noValue(what: string): MetricError {
  return new MetricError('EmptyResult', what, 'check the names and the selectors');
}

/** Answers, straight from Prometheus, the reads of rule metrics that no autoscaler has caused to be collected. */
export class RuleReads implements MetricsProvider {
  readonly #inner: MetricsProvider;
  readonly #options: RuleReadsOptions;
  readonly #runner: QueryRunner;
  readonly #reads: LiveReads<Answer>;

  constructor(inner: MetricsProvider, options: RuleReadsOptions) {
    const { clock, deadlineMs } = options;
    this.#inner = inner;
    this.#options = options;
    this.#runner = createQueryRunner(options);
    const fix = 'check its load, or raise --rules-timeout';
    this.#reads = new LiveReads({ clock, deadlineMs, source: 'Prometheus', fix });
  }

  read(request: MetricRequest): Answer | Promise<Answer> {
    const onDemand = (error: unknown): Promise<Answer> => {
      const offer = this.#offerAfter(error, request);
      return this.#reads.run(requestPath(request), (signal) => this.#answer(offer, request, signal));
    };
    try {
      const answer = this.#inner.read(request);
      return answer instanceof Promise ? answer.catch(onDemand) : answer;
    } catch (error) {
      return onDemand(error);
    }
  }

  explain(request: MetricRequest): Promise<MetricDetail[]> {
    return this.#inner.explain(request).catch((error: unknown) => {
      const offer = this.#offerAfter(error, request);
      const names = request.api === 'custom' && request.name !== '*' ? [request.name] : undefined;
      const backend = this.#options.backendFor(request.namespace);
      const text = renderQuery(toQueryShape(offer, request.namespace, request.metricSelector, backend), names);
      const query = planRuleQuery(text, backend, request.namespace ?? '').description;
      const notes = ['no autoscaler references it, so it is queried on each read'];
      const origin = `rule ${offer.rule.name}`;
      return [{ origin, autoscalers: [], collector: RULE_COLLECTOR, query, backend: backend.name, notes }];
    });
  }

  *externalMetrics(): Iterable<string> {
    yield* this.#inner.externalMetrics();
    for (const { metric } of this.#options.index().offers('external')) yield metric;
  }

  *customMetrics(): ReturnType<MetricsProvider['customMetrics']> {
    yield* this.#inner.customMetrics();
    for (const { metric, described } of this.#options.index().offers('custom')) {
      if (!described) continue;
      yield { resource: qualifiedName(described.mapping), metric, namespaced: !isRootScoped(described.mapping) };
    }
  }

  /** Throws the error again, unless it is NotFound and a rule has the metric. */
  #offerAfter(error: unknown, request: MetricRequest): Offer {
    if (!(error instanceof MetricError) || error.reason !== 'NotFound') throw error;
    if (request.namespace !== undefined && !this.#options.admits(request.namespace)) throw error;
    const describes = (mapping: RestMapping): boolean =>
      request.api === 'custom' &&
      isResource(mapping, request.resource) &&
      isRootScoped(mapping) === (request.namespace === undefined || request.resource === 'namespaces');
    const offer = this.#options.index().find(request.api, request.metric, describes);
    if (!offer) throw error;
    return offer;
  }

  async #answer(offer: Offer, request: MetricRequest, signal: AbortSignal): Promise<Answer> {
    const getCeiling = (items: number): bigint => this.#options.getCeiling(request, items);
    if (request.api === 'external' || !offer.described) {
      const { series, timestamp } = await this.#query(offer, request, undefined, signal);
      const ceiling = getCeiling(series.length);
      return { items: series.map(({ labels, value }) => ({ labels, value: guardValue(value, ceiling), timestamp })) };
    }
    const { mapping, label } = offer.described;
    const namespace = mapping.namespaced ? request.namespace : undefined;
    const names = request.name === '*' ? await this.#listNames(mapping, request) : [request.name];
    const { series, timestamp } = await this.#query(offer, request, names, signal);
    const found = [...valuesByObject(series, label, names)];
    const usable = found.filter(([, value]) => !validateValue(value));
    if (usable.length === 0)
      throw validateValue(found[0]?.[1] ?? 0) ?? noValue(`no series has the ${label} that was asked for`);
    const ceiling = getCeiling(usable.length);
    const type = { apiVersion: toApiVersion(mapping), kind: mapping.kind, namespace };
    return {
      items: usable.map(([name, value]) => ({
        object: { ...type, name },
        value: guardValue(value, ceiling),
        timestamp,
      })),
    };
  }

  async #listNames(mapping: RestMapping, { namespace, objectSelectorText }: CustomRequest): Promise<string[]> {
    const names = await listLiveNames(this.#options.client, mapping, namespace, objectSelectorText);
    if (names.size === 0) throw noValue(`no ${qualifiedName(mapping)} match the request`);
    return [...names];
  }

  async #query(
    offer: Offer,
    request: MetricRequest,
    names: string[] | undefined,
    signal: AbortSignal,
  ): Promise<SeriesReading> {
    const { clock, onNan } = this.#options;
    const backend = this.#options.backendFor(request.namespace);
    const text = renderQuery(toQueryShape(offer, request.namespace, request.metricSelector, backend), names);
    const plan = planRuleQuery(text, backend, request.namespace ?? '', onNan);
    const reading = await this.#runner.collect(plan.request, { backend, signal });
    if (reading.kind !== 'series') throw noValue(`the query of ${offer.rule.name} returned no series`);
    const timestamp = reading.sampledAt ?? clock.now();
    // Only a backend with a freshness query dates its samples.
    if (clock.now() - timestamp <= DEFAULT_MAX_AGE_MS) return { ...reading, timestamp };
    const what = `the newest samples are ${formatDuration(clock.now() - timestamp)} old`;
    throw new MetricError('Stale', what, `check that ${backend.name} still ingests them`);
  }
}
