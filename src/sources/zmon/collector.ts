import schema from '../../../schemas/collectors/zmon.json' with { type: 'json' };
import { type Aggregator, aggregate } from '../../collectors/aggregate.ts';
import type { CollectContext, Collector, CollectorServices, Reading } from '../../collectors/collector.ts';
import { plannedBackend, sourceBackend } from '../../collectors/source-backend.ts';
import type { ZmonConfig } from '../../generated/zmon.ts';
import { jsonOf } from '../../net/failures.ts';
import { durationOr } from '../../support/duration.ts';
import { invalidConfiguration, MetricError } from '../../support/errors.ts';
import { isRecord } from '../../support/records.ts';

const TAG_PREFIX = 'tag-';
/** This is ZMON's own limit. KairosDB applies it to each key before it aggregates, and drops the rest silently. */
const MAX_POINTS = 10_000;
/** How often a check runs is estimated from at most this many of a key's newest points, over this many windows. */
const HISTORY_POINTS = 1000;
const HISTORY_WINDOWS = 3;
const UNITS = [
  ['days', 86_400_000],
  ['hours', 3_600_000],
  ['minutes', 60_000],
  ['seconds', 1000],
] as const;

export interface ZmonRequest {
  checkId: number;
  windowMs: number;
  tags: Record<string, string[]>;
  aggregators: readonly string[];
  aggregator: Aggregator | undefined;
}

interface Point {
  at: number;
  value: unknown;
}

/** The points of one key of the check's result. */
interface Series {
  key: string;
  points: Point[];
}

export interface KairosAnswer {
  series: Series[];
  /** How many points were read, over all keys. */
  sampleSize: number;
}

/** Uses the largest unit that divides the time exactly, so 90m stays 90 minutes. */
function relativeTime(ms: number): { value: number; unit: string } {
  const [unit, unitMs] = UNITS.find(([, size]) => ms % size === 0) ?? ['milliseconds', 1];
  return { value: ms / unitMs, unit };
}

function kairosQuery({ checkId, tags }: ZmonRequest, windowMs: number, settings: object): object {
  // Without grouping, all the keys of a check would be aggregated as if they were one.
  const metric = { name: `zmon.check.${checkId}`, tags, group_by: [{ name: 'tag', tags: ['key'] }], ...settings };
  return { start_relative: relativeTime(windowMs), metrics: [metric] };
}

/**
 * Puts the whole window into one bucket. KairosDB 1.3 would align buckets to midnight, and a bucket no longer than the
 * window would leave a point that arrives during the query in a second one.
 */
function windowQuery(request: ZmonRequest, names: readonly string[]): object {
  const sampling = relativeTime(2 * request.windowMs);
  const aggregators = names.map((name) => (name === 'diff' ? { name } : { name, sampling, align_sampling: false }));
  return kairosQuery(request, request.windowMs, { limit: MAX_POINTS, aggregators });
}

/** `diff` needs two points and every other aggregator leaves one, so `diff` after it would always be empty. */
function validateAggregators(names: readonly string[]): void {
  const reducer = names.slice(0, names.lastIndexOf('diff') + 1).find((name) => name !== 'diff');
  if (reducer === undefined) return;
  const what = `aggregators has diff after ${reducer}, which leaves only one point`;
  throw invalidConfiguration(what, 'put diff first, as in diff,avg', { path: ['aggregators'] });
}

/** An aggregated point bears the time of its bucket's first point, so only the points themselves show their age. */
function historyQuery(request: ZmonRequest): object {
  return kairosQuery(request, HISTORY_WINDOWS * request.windowMs, { limit: HISTORY_POINTS, order: 'desc' });
}

function readList(holder: unknown, key: string): unknown[] {
  const list = isRecord(holder) ? holder[key] : undefined;
  if (Array.isArray(list)) return list;
  throw new MetricError('BadResponse', `the answer from ZMON has no "${key}" list`, "check the backend's address");
}

function parsePoint(point: unknown): Point {
  if (Array.isArray(point) && Number.isFinite(point[0])) return { at: Number(point[0]), value: point[1] };
  throw new MetricError('BadResponse', 'ZMON returned a point without a time', "check the backend's address");
}

function parseSeries(result: unknown): Series {
  const groups = isRecord(result) && Array.isArray(result.group_by) ? result.group_by.filter(isRecord) : [];
  const key = JSON.stringify(groups.find(({ name }) => name === 'tag')?.group ?? {});
  return {
    key,
    points: readList(result, 'values')
      .map(parsePoint)
      .sort((a, b) => a.at - b.at),
  };
}

/** Keys without points are left out, and points are oldest first. */
export function parseKairosAnswer(answer: unknown): KairosAnswer {
  const [query] = readList(answer, 'queries');
  const series = readList(query, 'results')
    .map(parseSeries)
    .filter(({ points }) => points.length > 0);
  const sampleSize = isRecord(query) && typeof query.sample_size === 'number' ? query.sample_size : Infinity;
  return { series, sampleSize };
}

export function lastValue({ points }: Series): number {
  const value = points.at(-1)?.value;
  if (typeof value === 'number') return value;
  throw new MetricError('BadResponse', 'ZMON returned a point that is not a number', 'set key to a numeric result');
}

/** A result stays valid until the next one is due. The longest gap between past points estimates when that is. */
function nextDueAt({ key }: Series, history: readonly Series[]): number {
  const times = history.find((each) => each.key === key)?.points.map(({ at }) => at) ?? [];
  const gaps = times.slice(1).map((at, index) => at - (times[index] ?? at));
  return (times.at(-1) ?? 0) + gaps.reduce((longest, gap) => Math.max(longest, gap), 0);
}

export function createZmonCollector({ http, clock }: CollectorServices): Collector<ZmonConfig, ZmonRequest> {
  async function ask({ checkId }: ZmonRequest, query: object, context: CollectContext): Promise<KairosAnswer> {
    const backend = plannedBackend(context);
    const response = await http.request({
      backend,
      method: 'POST',
      path: '/api/v1/datapoints/query',
      // ZMON accounts for load by this header, so it keeps the form that its operators know.
      headers: { 'content-type': 'application/json', 'x-attribution': `kube-metrics-adapter/${checkId}` },
      body: JSON.stringify(query),
      signal: context.signal,
    });
    return parseKairosAnswer(jsonOf(response, backend.name));
  }

  async function requireWholeWindow(request: ZmonRequest, context: CollectContext): Promise<void> {
    const { series } = await ask(request, windowQuery(request, ['count']), context);
    if (series.every((each) => lastValue(each) < MAX_POINTS)) return;
    const what = `the window holds ${MAX_POINTS} points or more, and ZMON aggregates no more than that`;
    throw new MetricError('LimitExceeded', what, 'shorten duration, or narrow the tags');
  }

  return {
    name: 'zmon',
    schema,
    registrations: [{ type: 'External', name: 'zmon', legacyNames: ['zmon-check'] }],
    adaptAnnotations(annotations, labels) {
      const tags = Object.entries({ ...labels, ...annotations })
        .filter(([key]) => key.startsWith(TAG_PREFIX))
        .map(([key, value]) => [key.slice(TAG_PREFIX.length), value.trim()] as const);
      const others = Object.entries(annotations).filter(([key]) => !key.startsWith(TAG_PREFIX));
      return { ...Object.fromEntries(others), ...(tags.length > 0 && { tags: Object.fromEntries(tags) }) };
    },
    plan({ checkId, key, tags, duration, aggregators, aggregator }, context) {
      const windowMs = Math.round(durationOr(duration, 0));
      if (windowMs === 0)
        throw invalidConfiguration('duration is zero', 'set it to at least the interval of the check', {
          path: ['duration'],
        });
      validateAggregators(aggregators);
      const filters = Object.entries({ ...tags, ...(key && { key }) }).map(([name, value]) => [name, [value]]);
      const request = {
        checkId,
        windowMs,
        tags: Object.fromEntries(filters) as ZmonRequest['tags'],
        aggregators,
        aggregator,
      };
      return {
        request,
        description: JSON.stringify(windowQuery(request, aggregators)),
        backend: sourceBackend(context, 'zmon', '--zmon-kariosdb-endpoint'),
      };
    },
    async collect(request, context): Promise<Reading> {
      const { series, sampleSize } = await ask(request, windowQuery(request, request.aggregators), context);
      if (series.length === 0) {
        return {
          kind: 'empty',
          what: 'ZMON returned no points',
          fix: 'check check-id, key and the tags, or raise duration',
        };
      }
      const value = aggregate(series.map(lastValue), request.aggregator, 'ZMON keys');
      if (sampleSize >= MAX_POINTS) await requireWholeWindow(request, context);
      const history = await ask(request, historyQuery(request), context);
      const sampledAt = series.reduce((oldest, each) => Math.min(oldest, nextDueAt(each, history.series)), clock.now());
      return { kind: 'value', value, sampledAt };
    },
  };
}
