import type { Reading } from '../../../collectors/collector.ts';
import { MetricError } from '../../../support/errors.ts';
import { isRecord } from '../../../support/records.ts';

export type Outcome = Reading | MetricError;

export function rejectedQuery(): MetricError {
  return new MetricError('QueryRejected', 'Datadog rejected the query', "try it in Datadog's Metrics Explorer");
}

function malformed(): MetricError {
  return new MetricError('BadResponse', 'the answer is not a Datadog query result', "check the backend's address");
}

function isPoint(point: unknown): point is [number, number | null] {
  return Array.isArray(point) && Number.isFinite(point[0]) && (point[1] === null || typeof point[1] === 'number');
}

function readSeries(matching: readonly Record<string, unknown>[]): Outcome {
  if (matching.length > 1) {
    return new MetricError(
      'BadResponse',
      `the Datadog query returned ${matching.length} series where one was expected`,
      'remove its "by {...}" grouping',
    );
  }
  const pointlist = matching[0]?.pointlist ?? [];
  if (!Array.isArray(pointlist) || !pointlist.every(isPoint)) return malformed();
  // A batch is padded with nulls to its finest rollup, and the newest bucket may still be filling.
  const points = pointlist.filter(([, value]) => value !== null).sort(([a], [b]) => a - b);
  const [sampledAt, value] = points.at(-2) ?? points.at(-1) ?? [];
  if (typeof value === 'number') {
    // A series that has only just begun has nothing but the bucket that is filling, which may read too low.
    const isFilling = pointlist.length > 1 && pointlist.every(([at]) => at <= (sampledAt ?? 0));
    return { kind: 'value', value, sampledAt, ...(isFilling && { provisional: true }) };
  }
  return {
    kind: 'empty',
    what: 'the Datadog query returned no points',
    fix: "check the metric's name and tags, or widen timeWindow",
  };
}

/** One outcome for each of a request's queries. Throws QueryRejected when some query among them spoiled the answer. */
export function readAnswer(answer: unknown, queryCount: number): Outcome[] {
  if (!isRecord(answer)) throw malformed();
  if (answer.status === 'error') throw rejectedQuery();
  const series = answer.series ?? [];
  if (answer.status !== 'ok' || !Array.isArray(series) || !series.every(isRecord)) throw malformed();
  const byQuery = Array.from({ length: queryCount }, (): Record<string, unknown>[] => []);
  for (const one of series) {
    const index = one.query_index ?? (queryCount === 1 ? 0 : undefined);
    const matching = typeof index === 'number' ? byQuery[index] : undefined;
    if (!matching) {
      throw new MetricError(
        'QueryRejected',
        'Datadog returned a series that belongs to no query',
        'write one query for each metric',
      );
    }
    matching.push(one);
  }
  return byQuery.map(readSeries);
}
