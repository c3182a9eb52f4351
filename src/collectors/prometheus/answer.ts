import type { Labels } from '../../kube/objects.ts';
import type { Backend } from '../../net/backend.ts';
import { jsonIn, statusError } from '../../net/failures.ts';
import type { HttpResponse } from '../../net/http.ts';
import { MetricError } from '../../support/errors.ts';
import { parseNumber } from '../../support/numbers.ts';
import { isRecord } from '../../support/records.ts';
import { placeIn } from './lexer.ts';

export interface Point {
  /** Epoch milliseconds. For an instant query this is when it was evaluated, not when it was scraped. */
  time: number;
  value: number;
}

/** A scalar is one sample without labels. */
export interface Sample extends Point {
  labels: Labels;
}

/** The server's message is never quoted. A known one is told in these words. */
const REFUSALS: [message: RegExp, cause: string, fix: string][] = [
  [/unknown function/, 'it calls an unknown function', "check the name, and the server's version"],
  [/expected type range vector/, 'a function needs a range vector', 'add a range such as [2m]'],
  [/expected type|must contain only scalar/, 'an operand has the wrong type', 'check the arguments and ranges'],
  [
    /expected (at (least|most) )?\d+ argument|number of arguments/,
    'the number of arguments is wrong',
    'correct the call',
  ],
  [/error parsing regexp|invalid regular expression/, 'a regular expression is invalid', 'write it in RE2 syntax'],
  [/escape sequence/, 'a string has an unknown escape', 'double the backslash'],
  [/duration/, 'a duration is invalid', 'write it like 90s or 5m'],
  [/non-empty matcher/, 'a selector matches everything', 'give it a metric name'],
  [/BOOL modifier/, 'it compares two scalars', 'add bool after the operator'],
  [/many-to-(many|one)|multiple matches/, 'series do not match one to one', 'aggregate a side, or use group_left'],
  [/same labelset/, 'two series end up with the same labels', 'select one metric name, or aggregate first'],
  [/too many samples|exceed|limit/, "it is over one of the server's limits", 'narrow the selector or the range'],
];

/** Prometheus counts columns in bytes. */
function placeOf(message: string, query: string): string {
  const [, line, column] = /(\d{1,6}):(\d{1,6}): parse error/.exec(message) ?? [];
  const lines = query.split('\n');
  const text = lines[Number(line) - 1];
  if (text === undefined) return '';
  const before = Buffer.from(text).toString('utf8', 0, Number(column) - 1);
  return placeIn(query, [...lines.slice(0, Number(line) - 1), before].join('\n').length);
}

function refusal({ errorType, error }: Record<string, unknown>, source: string, query: string): MetricError {
  if (errorType === 'timeout' || errorType === 'canceled') {
    return new MetricError('SourceTimeout', `${source} gave up on the query as too slow`, 'narrow it, or record it');
  }
  const message = typeof error === 'string' ? error.slice(0, 4096) : '';
  const [, cause, fix = 'run it on the server to see why'] = REFUSALS.find(([known]) => known.test(message)) ?? [];
  const what = /parse error|cannot parse/.test(message)
    ? `${source} found a parse error in the query${placeOf(message, query)}`
    : `${source} refused the query`;
  return new MetricError('QueryRejected', cause ? `${what}: ${cause}` : what, fix);
}

function errorBody(response: HttpResponse): Record<string, unknown> | undefined {
  try {
    const parsed = jsonIn(response, 'the server');
    return isRecord(parsed) && parsed.status === 'error' && parsed.errorType !== 'unavailable' ? parsed : undefined;
  } catch {
    return undefined;
  }
}

function malformed(source: string): MetricError {
  return new MetricError('BadResponse', `${source} did not answer as Prometheus does`, 'check the path of its address');
}

/** With these, Prometheus has left series out of the result. */
const DROPPED_SERIES = /^PromQL warning: (?:bucket label|.{0,40}\b(?:a mix of|incompatible)\b)/;

/**
 * The cause and the fix of a partial answer. Remarks on the query itself begin with "PromQL". Other warnings come from
 * stores that did not answer, or stand for more warnings than are shown.
 */
function gapIn({ isPartial, warnings }: Record<string, unknown>): [cause: string, fix: string] | undefined {
  const texts = Array.isArray(warnings) ? warnings.map((warning) => (typeof warning === 'string' ? warning : '')) : [];
  if (texts.some((text) => DROPPED_SERIES.test(text)))
    return ['left out series that mix kinds of sample or have bad buckets', 'run the query there to see its warnings'];
  const isWhole = isPartial !== true && texts.every((text) => /^PromQL (info|warning)/.test(text));
  return isWhole ? undefined : ['gave a partial response', 'check its stores'];
}

/** The `data` of a whole and successful answer. */
export function dataOf(response: HttpResponse, backend: Backend, query: string): unknown {
  const { status } = response;
  const source = backend.name;
  if (status !== 200) {
    const error = [400, 422, 499, 500, 503].includes(status) ? errorBody(response) : undefined;
    throw error ? refusal(error, source, query) : statusError(response, source);
  }
  const answer = jsonIn(response, source);
  if (isRecord(answer) && answer.status === 'error') throw refusal(answer, source, query);
  if (!isRecord(answer) || answer.status !== 'success') throw malformed(source);
  const [cause, fix] = gapIn(answer) ?? [];
  if (cause && !backend.prometheus?.allowPartialResponse) {
    const what = `${source} ${cause}, which would read as a drop in load`;
    throw new MetricError('BadResponse', what, `${fix}, or set allowPartialResponse on the backend`);
  }
  return answer.data;
}

export function listOf(list: unknown, source: string): unknown[] {
  if (!Array.isArray(list)) throw malformed(source);
  return list;
}

export function labelsOf(metric: unknown, source: string): Labels {
  if (!isRecord(metric) || Object.values(metric).some((value) => typeof value !== 'string')) throw malformed(source);
  return metric as Labels;
}

function pointOf(pair: unknown, source: string): Point {
  const [time, text] = listOf(pair, source);
  const value = typeof text === 'string' ? parseNumber(text) : undefined;
  if (typeof time !== 'number' || value === undefined) throw malformed(source);
  return { time: Math.round(time * 1000), value };
}

function seriesOf(item: unknown, source: string): Record<string, unknown> {
  if (!isRecord(item)) throw malformed(source);
  if (item.histogram === undefined && item.histograms === undefined) return item;
  const fix = 'wrap it in histogram_count, histogram_sum or histogram_quantile';
  throw new MetricError('BadResponse', 'the query returned a native histogram, not a number', fix);
}

export function samplesOf(data: unknown, source: string): Sample[] {
  const { resultType, result } = isRecord(data) ? data : {};
  if (resultType === 'scalar') return [{ labels: {}, ...pointOf(result, source) }];
  if (resultType === 'matrix' || resultType === 'string') {
    const found = resultType === 'matrix' ? 'a range vector' : 'a string';
    const fix = 'make it an instant vector or a scalar, as with rate() or avg_over_time()';
    throw new MetricError('BadResponse', `the query returned ${found}`, fix);
  }
  if (resultType !== 'vector') throw malformed(source);
  return listOf(result, source).map((item) => {
    const { metric, value } = seriesOf(item, source);
    return { labels: labelsOf(metric, source), ...pointOf(value, source) };
  });
}

export interface RangeSeries {
  labels: Labels;
  points: Point[];
}

export function rangesOf(data: unknown, source: string): RangeSeries[] {
  if (!isRecord(data) || data.resultType !== 'matrix') throw malformed(source);
  return listOf(data.result, source).map((item) => {
    const { metric, values } = seriesOf(item, source);
    return { labels: labelsOf(metric, source), points: listOf(values, source).map((pair) => pointOf(pair, source)) };
  });
}
