// Thanos, Prometheus 3 and Google's service cannot run in the tests. These answers follow their source and reports.
import t, { type Test } from 'tap';
import { listSeriesNames } from '../../../../src/integrations/prometheus-adapter/series.ts';
import type { Backend, PrometheusOptions } from '../../../../src/net/backend.ts';
import { createPrometheusClient } from '../../../../src/sources/prometheus/client.ts';
import { createPrometheusCollector } from '../../../../src/sources/prometheus/collector.ts';
import { createRequestsPerSecondCollector } from '../../../../src/sources/requests-per-second/collector.ts';
import { collect, failure, listen, plan, type Received, testBackend, testServices } from '../../../support/services.ts';

const services = testServices(t);
const collector = createPrometheusCollector(services);
const signal = AbortSignal.timeout(120_000);

const READERS: Record<string, (backend: Backend) => Promise<unknown>> = {
  instant: (backend) => collect(collector, { query: 'up' }, { backend }),
  batch: (backend) =>
    collector.collectMany!([plan(collector, { query: 'up' }, { backend }).request], { backend, signal }),
  range: (backend) =>
    createPrometheusClient(services).range('up', { start: 0, end: 1000, stepMs: 1000 }, { backend, signal }),
  series: (backend) => listSeriesNames(services.http, { match: 'up', start: 0, backend, signal }),
  skipper: (backend) =>
    collect(createRequestsPerSecondCollector(services, 'hits'), { hostnames: ['a.test'] }, { backend }),
};

const parameters = ({ url, body }: Received) => new URLSearchParams(body || url.split('?')[1]);

function nothing({ url }: Received, more = {}) {
  const resultType = url.includes('query_range') ? 'matrix' : 'vector';
  return { status: 'success', data: url.includes('series') ? [] : { resultType, result: [] }, ...more };
}

async function server(t: Test, answer: (request: Received) => [number, unknown], prometheus?: PrometheusOptions) {
  const { url, requests } = await listen(t, (request, response) => {
    const [status, body] = answer(request);
    response.writeHead(status).end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  const sent = () => requests.splice(0).map((request) => parameters(request).get('partial_response'));
  return { backend: testBackend(url, { name: 'Store', prometheus }), requests, sent };
}

/** How each reader ends: the reason of its error, or "ok". */
async function outcomes(backend: Backend): Promise<string[]> {
  const all = [];
  for (const read of Object.values(READERS)) {
    all.push(
      await read(backend).then(
        () => 'ok',
        (error) => (error.message.includes('CANARY') ? error.message : error.reason),
      ),
    );
  }
  return all;
}
const everywhere = <T>(outcome: T) => Object.keys(READERS).map(() => outcome);

t.test('every request asks for a whole answer, unless the backend says otherwise', async (t) => {
  const cases: [PrometheusOptions | undefined, string | null][] = [
    [undefined, 'false'],
    [{ method: 'GET' }, 'false'],
    [{ allowPartialResponse: true }, null],
    [{ partialResponseParameter: false }, null],
  ];
  for (const [options, expected] of cases) {
    const { backend, sent } = await server(t, (request) => [200, nothing(request)], options);
    t.strictSame(await outcomes(backend), everywhere('ok'));
    t.strictSame(sent(), everywhere(expected));
  }
});

t.test("Google's refusal of the parameter is answered by leaving it out", async (t) => {
  const error = { code: 400, message: 'Invalid JSON payload received. Unknown name "partial_response": Cannot bind' };
  const { backend, sent } = await server(t, (request) =>
    parameters(request).has('partial_response') ? [400, { error }] : [200, nothing(request)],
  );
  await READERS.instant!(backend);
  await READERS.instant!(backend);
  t.strictSame(sent(), ['false', null, null]);
  t.strictSame(await outcomes(backend), everywhere('ok'));
});

t.test('an outage is told from a refusal by status and type, and then by the words of the server', async (t) => {
  const error = (errorType: string, message: string) => ({ status: 'error', errorType, error: `${message} CANARY` });
  const store = (message: string) =>
    error(
      'execution',
      `expanding series: proxy Series(): rpc error: code = Aborted desc = receive series from Addr: store:10901 LabelSets: {a="b"}: ${message}`,
    );
  const cases: [number, unknown, string][] = [
    [500, error('internal', 'expanding series: open chunk'), 'SourceUnreachable'],
    [500, error('server_error', 'too many samples'), 'SourceUnreachable'],
    [503, error('503', 'cannot handle more than 8 concurrent search requests'), 'SourceUnreachable'],
    [503, { error: { code: 503, message: 'CANARY' } }, 'SourceUnreachable'],
    [502, '<style>body { color: red }</style><style>{{ CANARY }}</style>', 'SourceUnreachable'],
    [503, error('timeout', 'query timed out in expression evaluation'), 'SourceTimeout'],
    [422, store('rpc error: code = Unavailable desc = connection error'), 'SourceUnreachable'],
    [422, error('execution', 'expanding series: proxy Series(): No StoreAPIs available'), 'SourceUnreachable'],
    [422, store('rpc error: code = DeadlineExceeded desc = context deadline exceeded'), 'SourceTimeout'],
    [422, store('rpc error: code = ResourceExhausted desc = exceeded series limit'), 'QueryRejected'],
    [422, error('execution', 'something about {a="\\" code = Unavailable"}'), 'QueryRejected'],
    [422, error('execution', 'invalid label name code = Unavailable'), 'QueryRejected'],
    [400, error('bad_data', 'code = Unavailable'), 'QueryRejected'],
  ];
  for (const [status, body, reason] of cases) {
    const { backend } = await server(t, () => [status, body]);
    t.strictSame(await outcomes(backend), everywhere(reason), JSON.stringify(body));
  }
});

t.test('a note is an error where series were dropped, in whichever list and behind whichever relay', async (t) => {
  const relay = 'remote query warning (10.0.0.7:10901): ';
  const notes = {
    'PromQL info: ignored histogram in max aggregation (1:5)': 'BadResponse',
    'PromQL info: ignored histograms in a range containing both floats and histograms for metric name "CANARY"':
      'BadResponse',
    'PromQL info: incompatible sample types encountered for binary operator ">": histogram > float': 'BadResponse',
    'PromQL warning: incompatible bucket layout encountered for binary operator +': 'BadResponse',
    '2 more info annotations omitted': 'BadResponse',
    'PromQL info: metric might not be a counter, name does not end in _total/_sum/_count/_bucket: "a"': 'ok',
    'PromQL warning: this native histogram metric is not a gauge: "PromQL info: ignored histogram"': 'ok',
  };
  for (const [note, outcome] of Object.entries(notes)) {
    for (const more of [{ infos: [note] }, { warnings: [note] }, { warnings: [relay + relay + note] }]) {
      const { backend } = await server(t, (request) => [200, nothing(request, more)]);
      t.strictSame(await outcomes(backend), everywhere(outcome), JSON.stringify(more));
    }
  }
  for (const warning of [`${relay}receive series from CANARY`, 'remote query error (a:1): PromQL info: CANARY']) {
    const { backend } = await server(t, (request) => [200, nothing(request, { warnings: [warning] })]);
    t.match((await failure(READERS.instant!(backend))).message, /gave a partial response/);
  }
  const infos = ['PromQL info: ignored histogram in max aggregation'];
  const allowed = await server(t, (request) => [200, nothing(request, { infos })], { allowPartialResponse: true });
  t.strictSame(await outcomes(allowed.backend), everywhere('ok'));
});

t.test('a batch with more notes than the server shows is asked in halves', async (t) => {
  const { backend, requests } = await server(t, (request) => {
    const tags = [
      ...parameters(request)
        .get('query')!
        .matchAll(/"(tg\w+)","(\d+)"/g),
    ];
    const result = tags.map(([, tag, index]) => ({ metric: { [tag!]: index }, value: [1, index] }));
    const infos = tags.length > 10 ? [`${tags.length - 10} more info annotations omitted`] : [];
    return [200, { status: 'success', data: { resultType: 'vector', result }, infos }];
  });
  const numbers = Array.from({ length: 20 }, (_, index) => index);
  const batch = numbers.map((index) => plan(collector, { query: `rate(m${index}[1m])` }, { backend }).request);
  t.strictSame(
    await collector.collectMany!(batch, { backend, signal }),
    numbers.map((value) => ({ kind: 'value', value })),
  );
  t.equal(requests.length, 3);
});

t.test('an outage fails a batch whole, until it proves to be an outage for only some of its queries', async (t) => {
  let broken = /./;
  const { backend, requests } = await server(t, (request) =>
    broken.test(parameters(request).get('query')!)
      ? [422, { status: 'error', errorType: 'execution', error: 'rpc error: code = Unavailable' }]
      : [200, nothing(request)],
  );
  const batch = ['east', 'west'].map((query) => plan(collector, { query }, { backend }).request);
  const attempt = async () => [
    (await failure(collector.collectMany!(batch, { backend, signal }))).reason,
    requests.splice(0).length,
  ];
  t.strictSame(await attempt(), ['SourceUnreachable', 1]);
  t.strictSame(await attempt(), ['SourceUnreachable', 2]);
  broken = /east/;
  const reasons = new Set();
  for (let tries = 0; tries < 40; tries++) reasons.add((await attempt())[0]);
  t.equal(reasons.has('QueryRejected'), true, 'which has the dispatcher run each alone');
});

t.test('on-nan counts each NaN series as 0, and nothing else', async (t) => {
  const values = { a: 'NaN', b: '6' };
  const { backend } = await server(t, () => {
    const result = Object.entries(values).map(([pod, value]) => ({ metric: { pod }, value: [1, value] }));
    return [200, { status: 'success', data: { resultType: 'vector', result } }];
  });
  const read = (config: object, type: 'Pods' | 'External' = 'External'): Promise<any> =>
    collect(collector, { query: 'q', ...config }, { backend, subject: { type } });
  t.strictSame(await read({ aggregator: 'avg' }), { kind: 'value', value: Number.NaN });
  t.strictSame(await read({ aggregator: 'avg', onNan: 'zero' }), { kind: 'value', value: 3 });
  t.strictSame(Object.fromEntries((await read({}, 'Pods')).values), { a: Number.NaN, b: 6 });
  t.strictSame(Object.fromEntries((await read({ onNan: 'zero' }, 'Pods')).values), { a: 0, b: 6 });
  const undated = await failure(read({ aggregator: 'avg', onNan: 'zero', freshnessQuery: 'f' }));
  t.equal(undated.what, 'the freshness query gave no finite time');
  values.b = '+Inf';
  t.equal((await read({ aggregator: 'max', onNan: 'zero' })).value, Number.POSITIVE_INFINITY);
});
