import type { CollectorServices } from '../../collectors/collector.ts';
import type { Backend } from '../../net/backend.ts';
import type { HttpResponse } from '../../net/http.ts';
import { MetricError } from '../../support/errors.ts';
import { parseRanges, parseSamples, type RangeSeries, readData, type Sample } from './answer.ts';
import { createStrictSender } from './partial.ts';

export interface Call {
  backend: Backend;
  signal: AbortSignal;
  maxBytes?: number;
}

/** `start` and `end` are in epoch milliseconds. */
export interface Range {
  start: number;
  end: number;
  stepMs: number;
}

/** Sends queries unchanged. A tenant's query must first go through `planQuery`, which enforces its namespace. */
export interface PrometheusClient {
  /** Evaluates at the server's own time, or `queryOffset` before now. */
  instant(query: string, call: Call): Promise<Sample[]>;
  range(query: string, range: Range, call: Call): Promise<RangeSeries[]>;
}

const MAX_SKEW_MS = 60_000;

const seconds = (ms: number): string => (ms / 1000).toFixed(3);

/**
 * With `queryOffset`, the query's time comes from the adapter's clock. If that is wrong, old data would look fresh, or
 * an empty answer would look like no load.
 */
function checkClock({ headers }: HttpResponse, source: string, now: number): void {
  const skewMs = Math.abs(now - Date.parse(headers.date ?? ''));
  if (!(skewMs > MAX_SKEW_MS)) return;
  const what = `the clocks of the adapter and ${source} are over a minute apart, so queryOffset would read the wrong time`;
  throw new MetricError('BadResponse', what, 'synchronise them');
}

export function createPrometheusClient({ http, clock }: Pick<CollectorServices, 'http' | 'clock'>): PrometheusClient {
  const sendStrictly = createStrictSender();

  function send(endpoint: string, form: URLSearchParams, call: Call): Promise<HttpResponse> {
    const { prometheus, ...backend } = call.backend;
    // If the caller raises the size limit, the limit on JSON values rises with it.
    const request = { ...call, backend, path: `/api/v1/${endpoint}`, maxJsonValues: call.maxBytes };
    const headers = { 'content-type': 'application/x-www-form-urlencoded' };
    return http.request(
      prometheus?.method === 'GET'
        ? { ...request, query: form }
        : { ...request, method: 'POST', headers, body: form.toString() },
    );
  }

  async function ask(endpoint: string, fields: { query: string }, call: Call): Promise<unknown> {
    const response = await sendStrictly(call.backend, (parameters) =>
      send(endpoint, new URLSearchParams({ ...fields, ...parameters }), call),
    );
    if ('time' in fields) checkClock(response, call.backend.name, clock.now());
    return readData(response, call.backend, fields.query);
  }

  return {
    async instant(query, call) {
      const offsetMs = call.backend.prometheus?.queryOffsetMs;
      const fields = { query, ...(offsetMs && { time: seconds(clock.now() - offsetMs) }) };
      return parseSamples(await ask('query', fields, call), call.backend.name);
    },
    async range(query, { start, end, stepMs }, call) {
      const fields = { query, start: seconds(start), end: seconds(end), step: seconds(stepMs) };
      return parseRanges(await ask('query_range', fields, call), call.backend.name);
    },
  };
}
