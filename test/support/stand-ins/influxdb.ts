import { listen } from '../services.ts';

/** One table of annotated CSV, as InfluxDB ends it: with CRLF and an empty line. */
export function fluxTable(columns: Record<string, string>, rows: (string | number)[][]): string {
  const lines = [
    ['#datatype', 'string', 'long', ...Object.values(columns)],
    ['', 'result', 'table', ...Object.keys(columns)],
    ...rows.map((row) => ['', '_result', 0, ...row]),
  ];
  return `${lines.map((line) => line.join(',')).join('\r\n')}\r\n\r\n`;
}

/** InfluxDB 2's `POST /api/v2/query`, as its API reference describes it. `answer` stands for the Flux engine. */
export function startInfluxdb(
  t: Parameters<typeof listen>[0],
  { token, org }: { token: string; org: string },
  answer: (flux: string) => string,
) {
  return listen(t, ({ method, url, headers, body }, response) => {
    const refuse = (status: number, code: string) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify({ code, message: body }));
    const { pathname, searchParams } = new URL(url, 'http://stand-in');
    if (method !== 'POST' || pathname !== '/api/v2/query') return refuse(404, 'not found');
    if (headers.authorization !== `Token ${token}`) return refuse(401, 'unauthorized');
    if (searchParams.get('org') !== org || headers['content-type'] !== 'application/json')
      return refuse(400, 'invalid');
    const { query, type } = JSON.parse(body);
    if (type !== 'flux') return refuse(400, 'invalid');
    return response.writeHead(200, { 'content-type': 'text/csv; charset=utf-8' }).end(answer(query));
  });
}
