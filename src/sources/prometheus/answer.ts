import type { Labels } from '../../kube/objects.ts';
import type { Backend } from '../../net/backend.ts';
import { jsonIn } from '../../net/failures.ts';
import type { HttpResponse } from '../../net/http.ts';
import { MetricError } from '../../support/errors.ts';
import { parseNumber } from '../../support/numbers.ts';
import { isRecord } from '../../support/records.ts';
import { checkComplete } from './partial.ts';
import { refusalError } from './refusal.ts';

export interface Point {
  /** The time is in epoch milliseconds. For an instant query it is the time of evaluation, not of the scrape. */
  time: number;
  value: number;
}

/** A scalar is one sample without labels. */
export interface Sample extends Point {
  labels: Labels;
}

function malformed(source: string): MetricError {
  return new MetricError('BadResponse', `${source} did not answer as Prometheus does`, 'check the path of its address');
}

/** Returns the `data` of an answer. Throws unless the answer is successful and complete. */
export function readData(response: HttpResponse, backend: Backend, query: string): unknown {
  const source = backend.name;
  if (response.status !== 200) throw refusalError(response, source, query);
  const answer = jsonIn(response, source);
  if (isRecord(answer) && answer.status === 'error') throw refusalError(response, source, query);
  if (!isRecord(answer) || answer.status !== 'success') throw malformed(source);
  if (!backend.prometheus?.allowPartialResponse) checkComplete(answer, source);
  return answer.data;
}

export function readList(list: unknown, source: string): unknown[] {
  if (!Array.isArray(list)) throw malformed(source);
  return list;
}

export function readLabels(metric: unknown, source: string): Labels {
  if (!isRecord(metric) || Object.values(metric).some((value) => typeof value !== 'string')) throw malformed(source);
  return metric as Labels;
}

function readPoint(pair: unknown, source: string): Point {
  const [time, text] = readList(pair, source);
  const value = typeof text === 'string' ? parseNumber(text) : undefined;
  if (typeof time !== 'number' || value === undefined) throw malformed(source);
  return { time: Math.round(time * 1000), value };
}

function readSeries(item: unknown, source: string): Record<string, unknown> {
  if (!isRecord(item)) throw malformed(source);
  if (item.histogram === undefined && item.histograms === undefined) return item;
  const fix = 'wrap it in histogram_count, histogram_sum or histogram_quantile';
  throw new MetricError('BadResponse', 'the query returned a native histogram, not a number', fix);
}

export function parseSamples(data: unknown, source: string): Sample[] {
  const { resultType, result } = isRecord(data) ? data : {};
  if (resultType === 'scalar') return [{ labels: {}, ...readPoint(result, source) }];
  if (resultType === 'matrix' || resultType === 'string') {
    const found = resultType === 'matrix' ? 'a range vector' : 'a string';
    const fix = 'make it an instant vector or a scalar, as with rate() or avg_over_time()';
    throw new MetricError('BadResponse', `the query returned ${found}`, fix);
  }
  if (resultType !== 'vector') throw malformed(source);
  return readList(result, source).map((item) => {
    const { metric, value } = readSeries(item, source);
    return { labels: readLabels(metric, source), ...readPoint(value, source) };
  });
}

export interface RangeSeries {
  labels: Labels;
  points: Point[];
}

export function parseRanges(data: unknown, source: string): RangeSeries[] {
  if (!isRecord(data) || data.resultType !== 'matrix') throw malformed(source);
  return readList(data.result, source).map((item) => {
    const { metric, values } = readSeries(item, source);
    return {
      labels: readLabels(metric, source),
      points: readList(values, source).map((pair) => readPoint(pair, source)),
    };
  });
}
