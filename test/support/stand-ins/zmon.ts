import { listen } from '../services.ts';

/** What one entity reported under one key. A check with a plain result has no key. */
export interface Row {
  key?: string;
  points: Point[];
}
type Point = [at: number, value: any];

export interface ZmonOptions {
  /** ZMON's fork does not align buckets unless it is asked to, and stamps `last` with its bucket's first point. */
  dialect?: 'kairosdb' | 'zmon';
  now?: () => number;
}

const UNIT_MS: Record<string, number> = {
  days: 86_400_000,
  hours: 3_600_000,
  minutes: 60_000,
  seconds: 1000,
  milliseconds: 1,
};
const spanMs = ({ value, unit }: { value: number; unit: string }) => value * UNIT_MS[unit]!;
const total = (values: number[]) => values.reduce((sum, value) => sum + value, 0);
const REDUCERS: Record<string, (values: number[]) => unknown> = {
  avg: (values) => total(values) / values.length,
  count: (values) => values.length,
  last: (values) => values.at(-1),
  max: (values) => Math.max(...values),
  min: (values) => Math.min(...values),
  sum: total,
};

function aggregated(points: Point[], aggregator: any, start: number, isFork: boolean): Point[] {
  const { name, sampling, align_sampling: isAligned = !isFork } = aggregator;
  if (name === 'diff') return points.slice(1).map(([at, value], index) => [at, value - points[index]![1]]);
  const origin = isAligned ? start - (start % UNIT_MS[sampling.unit === 'milliseconds' ? 'seconds' : 'days']!) : start;
  const buckets = Map.groupBy(points, ([at]) => Math.floor((at - origin) / spanMs(sampling)));
  return [...buckets.values()].map((bucket) => [
    bucket.at(name === 'last' && !isFork ? -1 : 0)![0],
    REDUCERS[name]!(bucket.map(([, value]) => value)),
  ]);
}

/** A row whose values came a minute apart, the last just now. */
export function everyMinute(values: unknown[], key?: string, now = Date.now()): Row {
  return { key, points: values.map((value, index) => [now - (values.length - 1 - index) * 60_000, value]) };
}

/**
 * KairosDB's `POST /api/v1/datapoints/query` behind ZMON's bearer token. As in its source, rows are merged unless they
 * are grouped, then limited, then aggregated. `rows` gives what matches a metric's name and tags.
 */
export function startZmon(
  t: Parameters<typeof listen>[0],
  token: string,
  rows: (metric: any) => Row[],
  { dialect = 'zmon', now = Date.now }: ZmonOptions = {},
) {
  function query(metric: any, start: number): object {
    const limited = (points: Point[]) =>
      points
        .filter(([at]) => at >= start)
        .sort(([a], [b]) => (metric.order === 'desc' ? b - a : a - b))
        .slice(0, metric.limit || undefined);
    const found = rows(metric).map(({ key, points }) => ({ key, points: limited(points) }));
    const isGrouped = metric.group_by?.some(({ tags }: any) => tags.includes('key'));
    const results = [...Map.groupBy(found, ({ key }) => (isGrouped ? key : undefined))].map(([key, group]) => ({
      name: metric.name,
      group_by: [
        ...(isGrouped ? [{ name: 'tag', tags: ['key'], group: { key } }] : []),
        { name: 'type', type: 'number' },
      ],
      values: (metric.aggregators ?? []).reduce(
        (points: Point[], aggregator: object) => aggregated(points, aggregator, start, dialect === 'zmon'),
        limited(group.flatMap(({ points }) => points)),
      ),
    }));
    return {
      sample_size: total(found.map(({ points }) => points.length)),
      results: results.length > 0 ? results : [{ name: metric.name, values: [] }],
    };
  }

  return listen(t, ({ method, url, headers, body }, response) => {
    if (method !== 'POST' || url !== '/api/v1/datapoints/query') return response.writeHead(404).end();
    if (headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end();
    const { start_relative: range, metrics } = JSON.parse(body);
    const queries = metrics.map((metric: object) => query(metric, now() - spanMs(range)));
    return response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ queries }));
  });
}
