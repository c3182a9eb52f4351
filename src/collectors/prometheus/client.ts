import type { Backend } from '../../net/backend.ts';
import type { CollectorServices } from '../collector.ts';
import { dataOf, type RangeSeries, rangesOf, type Sample, samplesOf } from './answer.ts';

export interface Call {
  backend: Backend;
  signal: AbortSignal;
  maxBytes?: number;
}

/** In epoch milliseconds. */
export interface Range {
  start: number;
  end: number;
  stepMs: number;
}

/** Sends queries as they are: a tenant's must have been through `planQuery`, which enforces its namespace. */
export interface PrometheusClient {
  /** Evaluates at the server's own time, or `queryOffset` before now. */
  instant(query: string, call: Call): Promise<Sample[]>;
  range(query: string, range: Range, call: Call): Promise<RangeSeries[]>;
}

const seconds = (ms: number): string => (ms / 1000).toFixed(3);

export function createPrometheusClient({ http, clock }: Pick<CollectorServices, 'http' | 'clock'>): PrometheusClient {
  async function ask(endpoint: string, fields: { query: string }, call: Call): Promise<unknown> {
    const { prometheus, ...backend } = call.backend;
    const form = new URLSearchParams(fields);
    const request = { ...call, backend, path: `/api/v1/${endpoint}` };
    const headers = { 'content-type': 'application/x-www-form-urlencoded' };
    const response = await http.request(
      prometheus?.method === 'GET'
        ? { ...request, query: form }
        : { ...request, method: 'POST', headers, body: form.toString() },
    );
    return dataOf(response, call.backend, fields.query);
  }

  return {
    async instant(query, call) {
      const offsetMs = call.backend.prometheus?.queryOffsetMs;
      const fields = { query, ...(offsetMs && { time: seconds(clock.now() - offsetMs) }) };
      return samplesOf(await ask('query', fields, call), call.backend.name);
    },
    async range(query, { start, end, stepMs }, call) {
      const fields = { query, start: seconds(start), end: seconds(end), step: seconds(stepMs) };
      return rangesOf(await ask('query_range', fields, call), call.backend.name);
    },
  };
}
