import { listen } from '../services.ts';

/** KairosDB's `POST /api/v1/datapoints/query` behind ZMON's bearer token. `answer` gives the points of each group. */
export function startZmon(t: Parameters<typeof listen>[0], token: string, answer: (metric: any) => unknown[][]) {
  return listen(t, ({ method, url, headers, body }, response) => {
    if (method !== 'POST' || url !== '/api/v1/datapoints/query') return response.writeHead(404).end();
    if (headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end();
    const queries = JSON.parse(body).metrics.map((metric: any) => ({
      results: answer(metric).map((values) => ({
        name: metric.name,
        values: values.map((value, index) => [Date.now() - (values.length - index) * 300_000, value]),
      })),
    }));
    return response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ queries }));
  });
}
