import type { ServerResponse } from 'node:http';
import type { Clock } from '../../../src/support/clock.ts';
import { listen } from '../services.ts';

/** Points, oldest first and 30 s apart; several series; or a way to spoil the request. */
export type Behaviour = (number | null)[] | { series: number[][] } | 'reject' | 'hang';

export interface DatadogOptions {
  apiKey?: string;
  appKey?: string;
  clock?: Pick<Clock, 'now'>;
  quota?: { limit: number; periodSeconds: number };
}

const STEP_MS = 30_000;

function splitQueries(text: string): string[] | undefined {
  const queries = [''];
  let depth = 0;
  for (const character of text) {
    depth += Number('({['.includes(character)) - Number(')}]'.includes(character));
    if (character === ',' && depth === 0) queries.push('');
    else queries[queries.length - 1] += character;
  }
  return depth === 0 ? queries : undefined;
}

function send(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

/** Datadog's `GET /api/v1/query`, as its API reference describes it. A query that was never `set` has no series. */
export async function startDatadog(t: Parameters<typeof listen>[0], options: DatadogOptions = {}) {
  const { apiKey = 'api-key', appKey = 'app-key', clock = Date, quota } = options;
  const behaviours = new Map<string, Behaviour>();
  const calls: { queries: string[]; from: number; to: number; status: () => number }[] = [];
  const spent = new Map<number, number>();
  const state = { outage: undefined as undefined | 'hang' | { status: number; headers?: Record<string, string> } };

  function withinQuota(response: ServerResponse): boolean {
    if (!quota) return true;
    const seconds = Math.floor(clock.now() / 1000);
    const period = Math.floor(seconds / quota.periodSeconds);
    const used = (spent.get(period) ?? 0) + 1;
    spent.set(period, used);
    response.setHeader('X-RateLimit-Limit', quota.limit);
    response.setHeader('X-RateLimit-Period', quota.periodSeconds);
    response.setHeader('X-RateLimit-Remaining', Math.max(quota.limit - used, 0));
    response.setHeader('X-RateLimit-Reset', quota.periodSeconds - (seconds % quota.periodSeconds));
    return used <= quota.limit;
  }

  function seriesOf(query: string, index: number, to: number): object[] {
    const behaviour = behaviours.get(query) ?? { series: [] };
    const lists = Array.isArray(behaviour) ? [behaviour] : (behaviour as { series: number[][] }).series;
    return lists.map((values) => ({
      query_index: index,
      expression: query,
      scope: '*',
      interval: STEP_MS / 1000,
      length: values.length,
      pointlist: values.map((value, position) => [to * 1000 - (values.length - 1 - position) * STEP_MS, value]),
    }));
  }

  const server = await listen(t, ({ method, url, headers }, response) => {
    const { pathname, searchParams } = new URL(url, 'http://stand-in');
    const query = searchParams.get('query') ?? '';
    const queries = splitQueries(query);
    const [from, to] = [Number(searchParams.get('from')), Number(searchParams.get('to'))];
    calls.push({ queries: queries ?? [query], from, to, status: () => response.statusCode });
    const any = (behaviour: Behaviour) => queries?.some((each) => behaviours.get(each) === behaviour);
    if (state.outage === 'hang' || any('hang')) return;
    if (state.outage) return void response.writeHead(state.outage.status, state.outage.headers).end('{"errors":[]}');
    if (method !== 'GET' || pathname !== '/api/v1/query') return send(response, 404, { errors: ['Not found'] });
    if (headers['dd-api-key'] !== apiKey || headers['dd-application-key'] !== appKey) {
      return send(response, 403, { errors: ['Forbidden'] });
    }
    if (!withinQuota(response)) return send(response, 429, { errors: ['Rate limit exceeded'] });
    if (!(from < to)) return send(response, 400, { errors: ['from must be before to'] });
    if (!queries || any('reject')) return send(response, 200, { status: 'error', error: `Cannot parse ${query}` });
    const series = queries.flatMap((each, index) => seriesOf(each, index, to));
    send(response, 200, { status: 'ok', res_type: 'time_series', query, from_date: from * 1000, series });
  });

  return {
    ...server,
    calls,
    headers: { 'DD-API-KEY': apiKey, 'DD-APPLICATION-KEY': appKey },
    set: (query: string, behaviour: Behaviour) => void behaviours.set(query, behaviour),
    /** Every request hangs or gets this status. Without an argument, the outage ends. */
    fail(outage?: typeof state.outage) {
      state.outage = outage;
    },
  };
}
