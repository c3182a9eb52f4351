import { jsonIn, statusError } from '../../net/failures.ts';
import type { HttpResponse } from '../../net/http.ts';
import { MetricError, type Reason } from '../../support/errors.ts';
import { isRecord } from '../../support/records.ts';
import { describePosition } from './lexer.ts';

/** VictoriaMetrics repeats the query twice before it gives the cause. */
const MAX_MESSAGE_LENGTH = 65_536;

const QUOTED = /"(?:[^"\\]|\\.?)*(?:"|$)|`[^`]*(?:`|$)/gs;

/** `outage` is set if the server is at fault. Otherwise the query is. */
type Cause = [phrase: RegExp, cause: string, fix: string, outage?: Reason];

/**
 * The server's message is never quoted, so known messages are reworded here. Each phrase has several words, so that the
 * name of a metric or a label cannot match it.
 */
const CAUSES: Cause[] = [
  [/unknown func(tion)? /, 'it calls an unknown function', "check the name, and the server's version"],
  [/expected type range vector/, 'a function needs a range vector', 'add a range such as [2m]'],
  [/expected type|must contain only scalar/, 'an operand has the wrong type', 'check the arguments and ranges'],
  [
    /expected (at (least|most) )?\d+ argument|number of arg(ument)?s/,
    'the number of arguments is wrong',
    'correct the call',
  ],
  [/error parsing regexp|invalid regular expression/, 'a regular expression is invalid', 'write it in RE2 syntax'],
  [/invalid (source |destination )?label name/, 'a label name is invalid', 'use letters, digits and "_"'],
  [/escape sequence/, 'a string has an unknown escape', 'double the backslash'],
  [
    /duration (syntax|string|must be|out of range)|expected duration|in duration\b/,
    'a duration is invalid',
    'write it like 90s or 5m',
  ],
  [/non-empty matcher/, 'a selector matches everything', 'give it a metric name'],
  [/BOOL modifier/, 'it compares two scalars', 'add bool after the operator'],
  [
    /duplicate series for the match group|many-to-many matching|multiple matches|duplicate time series on the/,
    'series do not match one to one',
    'aggregate a side, or use group_left',
  ],
  [
    /same labelset|duplicate output timeseries/,
    'two series end up with the same labels',
    'select one metric name, or aggregate first',
  ],
  [
    /too many samples|code = ResourceExhausted|exceeded (the|\w+ limit)|timeseries exceeds|limit (exceeded|reached)|exceeds the limit/,
    "it is over one of the server's limits",
    'narrow the selector or the range',
  ],
  [
    /code = Unavailable|No StoreAPIs available/,
    'cannot reach one of its stores',
    'check their health',
    'SourceUnreachable',
  ],
  [
    /code = DeadlineExceeded|failed to receive any data in/,
    'got no answer in time from one of its stores',
    'check their load',
    'SourceTimeout',
  ],
];

/** The earliest phrase decides, since a server states its cause before it repeats any of the query without quotes. */
function findCause(words: string): Cause | undefined {
  const found = CAUSES.filter(([phrase]) => phrase.test(words));
  return found.sort(([a], [b]) => words.search(a) - words.search(b))[0];
}

/** Prometheus counts columns in bytes. */
function parseErrorPlace(words: string, query: string): string {
  const [, line, column] = /(\d{1,6}):(\d{1,6}): parse error/.exec(words) ?? [];
  const lines = query.split('\n');
  const text = lines[Number(line) - 1];
  if (text === undefined) return '';
  const before = Buffer.from(text).toString('utf8', 0, Number(column) - 1);
  return describePosition(query, [...lines.slice(0, Number(line) - 1), before].join('\n').length);
}

function explain({ errorType, error }: Record<string, unknown>, source: string, query: string): MetricError {
  // What a server puts in quotes comes from the query or from the data, and says nothing about the cause.
  const words = typeof error === 'string' ? error.slice(0, MAX_MESSAGE_LENGTH).replace(QUOTED, '""') : '';
  const [, cause, fix = 'run it on the server to see why', outage] = findCause(words) ?? [];
  // Thanos gives a store's failure the type of any other error in evaluation.
  if (outage && errorType === 'execution') return new MetricError(outage, `${source} ${cause}`, fix);
  const what = /parse error|cannot parse|unparsed data/.test(words)
    ? `${source} found a parse error in the query${parseErrorPlace(words, query)}`
    : `${source} refused the query`;
  return new MetricError('QueryRejected', cause ? `${what}: ${cause}` : what, fix);
}

/** The JSON object in a failed response, if it holds one. */
export function errorBody(response: HttpResponse): Record<string, unknown> {
  try {
    const parsed = jsonIn(response, 'the server');
    return isRecord(parsed) ? parsed : {};
  } catch {
    return {};
  }
}

/** Builds the error for a failed answer. Its status and type take precedence over its message. */
export function refusalError(response: HttpResponse, source: string, query: string): MetricError {
  const { status } = response;
  const body = status >= 500 || [200, 400, 422, 499].includes(status) ? errorBody(response) : {};
  if (body.status !== 'error') return statusError(response, source);
  if (body.errorType === 'timeout' || body.errorType === 'canceled') {
    return new MetricError('SourceTimeout', `${source} gave up on the query as too slow`, 'narrow it, or record it');
  }
  if (status >= 500) return statusError(response, source);
  if (body.errorType === 'unavailable' || body.errorType === 'internal') {
    return new MetricError('SourceUnreachable', `${source} reports a fault of its own`, 'check its health and its log');
  }
  return explain(body, source, query);
}
