import fc from 'fast-check';
import { Registry } from 'prom-client';
import t from 'tap';
import type { Answer } from '../../../../src/api/provider.ts';
import { requestPath } from '../../../../src/api/request-path.ts';
import { decodeAnswer } from '../../../../src/integrations/delegation/decode.ts';
import { REDISCOVER_MS, RETRY_DISCOVERY_MS } from '../../../../src/integrations/delegation/delegate.ts';
import { delegation } from '../../../../src/integrations/delegation/index.ts';
import { MetricError } from '../../../../src/support/errors.ts';
import { Flags } from '../../../../src/support/flags.ts';
import { CUSTOM, EXTERNAL } from '../../../support/adapter.ts';
import { fakeProvider, pki } from '../../../support/api-server.ts';
import { hasFields } from '../../../support/assertions.ts';
import { createAuthority } from '../../../support/certificates.ts';
import { eventually } from '../../../support/eventually.ts';
import { fakeClock } from '../../../support/fake-clock.ts';
import { parseMetricUrl } from '../../../support/metric-requests.ts';
import { scratchDirectory } from '../../../support/processes.ts';
import { recordingLogger } from '../../../support/recording-logger.ts';
import { failure, listen, testServices } from '../../../support/services.ts';

type Scope = Parameters<typeof listen>[0];

const OLD_CUSTOM = CUSTOM.replace('beta2', 'beta1');
const directory = scratchDirectory('delegation');
const CA_FLAG = `--delegate-ca-file=${directory.write('ca.crt', pki.ca.cert)}`;
t.teardown(directory.remove);

const path = (metric: string) => `${EXTERNAL}/namespaces/shop/${metric}`;
const values = (...all: unknown[]) => ({ items: all.map((value) => ({ value })) });
const advertising = (...names: string[]) => ({ kind: 'APIResourceList', resources: names.map((name) => ({ name })) });
const status = (code: number, message: string) => ({ kind: 'Status', code, message });

/** Stands in for another adapter: a body for each path, and a 404 for the rest. */
async function otherAdapter(t: Scope, routes: Record<string, any>) {
  const server = await listen(
    t,
    ({ url }, response) => {
      const body = routes[url.split('?')[0]] ?? routes['*'] ?? status(404, 'no such metric');
      if (body !== 'hang') response.writeHead(body.code ?? 200, { 'retry-after': '5' }).end(JSON.stringify(body));
    },
    { tls: pki.serving },
  );
  return { ...server, routes, flag: `--delegate=${server.url}` };
}

async function setUp(t: Scope, args: string[], own: Record<string, string | MetricError> = {}) {
  const [clock, logger, registry] = [fakeClock(), recordingLogger(), new Registry()];
  const state = { mode: undefined as string | undefined, pods: [] as object[], token: 'own-token', changes: 0 };
  const kube: any = { bearerToken: async () => state.token, request: async () => ({ items: state.pods }) };
  const flags = new Flags(delegation.flags, args);
  const services = testServices(t, { clock, logger, kube });
  const started = await delegation.start({ flags, services, invalidate: () => state.changes++ } as any);
  t.teardown(() => started.close?.());
  await started.discovery?.firstAttempt();
  const inner = fakeProvider({
    externalMetrics: () => Object.keys(own),
    read({ metric }): Answer {
      const value = own[metric] ?? new MetricError('NotFound', 'nothing here defines it', 'define it');
      if (value instanceof MetricError) throw value;
      return { items: [{ value, timestamp: 1 }] };
    },
  });
  const reader = { subject: { type: 'External', targetType: 'AverageValue' }, selectorText: '', targetValue: 1 };
  const runtime: any = {
    client: kube,
    registry,
    getMode: () => state.mode,
    catalog: { index: { distinctReaders: () => [reader] } },
  };
  const provider = started.serve!(runtime).wrapProvider!(inner);
  const read = async (url: string) => (await provider.read(parseMetricUrl(url))).items;
  const valueOf = async (metric: string) => (await read(path(metric)))[0].value;
  const advertises = (name: string, type = 'External') => started.discovery!.servedElsewhere!({ type, name } as any);
  return { clock, logger, registry, state, provider, read, valueOf, advertises };
}

t.test('only what is undefined here goes to the delegates, in order, with discovery merged', async (t) => {
  const first = await otherAdapter(t, { [EXTERNAL]: advertising('both'), [path('both')]: values('1') });
  const second = await otherAdapter(t, {
    [EXTERNAL]: advertising('both', 'Later'),
    '*': values('2'),
    [CUSTOM]: advertising('pods', 'pods/rps'),
  });
  const broken = new MetricError('InvalidConfiguration', 'it is broken', 'mend it');
  const { provider, valueOf, read, advertises, state } = await setUp(t, [first.flag, second.flag, CA_FLAG], {
    own: '0',
    broken,
  });
  t.strictSame(
    [await valueOf('own'), await valueOf('both'), await valueOf('later'), await valueOf('unlisted')],
    ['0', '1', '2', '2'],
  );
  t.equal(await failure(valueOf('broken')), broken);
  t.notOk(provider.read(parseMetricUrl(path('own'))) instanceof Promise, 'its own values still need no promise');
  t.strictSame(new Set(provider.externalMetrics()), new Set(['own', 'broken', 'both', 'later']));
  hasFields(t, [...provider.customMetrics()], [{ resource: 'pods', metric: 'rps' }]);
  t.strictSame([advertises('LATER'), advertises('rps', 'Pods'), advertises('rps')], [true, true, false]);
  hasFields(t, await provider.explain(parseMetricUrl(path('later'))), [
    { origin: new RegExp(`^the delegate \\S+:${second.port}, then`) },
  ]);

  state.token = 'rotated';
  await read(`${path('both')}?labelSelector=scaledobject.keda.sh%2Fname%3Dweb`);
  hasFields(t, first.requests.at(-1), {
    url: `${path('both')}?labelSelector=scaledobject.keda.sh%2Fname%3Dweb`,
    headers: { authorization: 'Bearer rotated' },
  });
  delete second.routes['*'];
  hasFields(t, await failure(valueOf('nowhere')), {
    reason: 'NotFound',
    message: /nothing here defines it, and the delegate/,
  });
});

t.test('a delegate that speaks only v1beta1 is converted, and its dead pods are left out', async (t) => {
  const item = (name: string, value: string) => ({
    describedObject: { kind: 'Pod', apiVersion: '/v1', namespace: 'shop', name },
    metricName: 'rps',
    timestamp: '2026-01-05T11:59:00Z',
    window: 60,
    value,
  });
  const old = await otherAdapter(t, {
    [OLD_CUSTOM]: advertising('pods/rps'),
    [`${OLD_CUSTOM}/namespaces/shop/pods/*/rps`]: {
      items: [item('a', '1500m'), item('gone', '100'), item('leaving', '9')],
    },
  });
  const { read, state } = await setUp(t, [old.flag, CA_FLAG]);
  state.pods = [{ metadata: { name: 'a' } }, { metadata: { name: 'leaving', deletionTimestamp: 'now' } }];
  const url = `${CUSTOM}/namespaces/shop/pods/%2A/rps?labelSelector=app%3Dweb`;
  hasFields(t, await read(url), [
    { value: '1500m', windowSeconds: 60, object: { name: 'a' }, timestamp: Date.parse('2026-01-05T11:59:00Z') },
  ]);
  state.pods = [];
  hasFields(t, await failure(read(url)), { reason: 'EmptyResult' });
  hasFields(t, await failure(read(path('m'))), { message: /no delegate serves external metrics/ });
});

t.test("a delegate's answer that would scale the wrong way is an error", async (t) => {
  const other = await otherAdapter(t, { [EXTERNAL]: advertising('m') });
  const { valueOf } = await setUp(t, [other.flag, CA_FLAG]);
  const cases: [unknown, string, RegExp][] = [
    [values('-5'), 'InvalidValue', /negative/],
    [values('-9223372036854775808m'), 'InvalidValue', /negative/],
    [values('1e16'), 'InvalidValue', /too large/],
    [values('2G', '2G'), 'InvalidValue', /too large/],
    [values('NaN'), 'BadResponse', /no quantity/],
    [values(''), 'BadResponse', /no quantity/],
    [values(null), 'BadResponse', /no quantity/],
    [values(), 'NotFound', /no value/],
    [{ hello: 1 }, 'BadResponse', /other than a list/],
    [status(500, 'the scaler failed'), 'QueryRejected', /the scaler failed/],
    [status(403, 'CANARY'), 'SourceUnauthorized', /ServiceAccount/],
  ];
  for (const [body, reason, message] of cases) {
    other.routes[path('m')] = body;
    hasFields(t, await failure(valueOf('m')), { reason, message }, JSON.stringify(body));
  }
  other.routes[path('m')] = values('2G');
  t.equal(await valueOf('m'), '2000000000');
});

t.test("a dead delegate fails only its own metrics, and never gives way to another's number", async (t) => {
  const dying = await otherAdapter(t, { [EXTERNAL]: advertising('its') });
  const healthy = await otherAdapter(t, { [EXTERNAL]: advertising(), '*': values('2') });
  const { valueOf, clock, advertises, logger } = await setUp(t, [dying.flag, healthy.flag, CA_FLAG], { own: '0' });
  dying.routes['*'] = 'hang';
  const waiting = failure(valueOf('its'));
  await eventually('the read', () => dying.requests.some(({ url }) => url.endsWith('its')));
  await clock.advance(2000);
  hasFields(t, await waiting, { reason: 'SourceTimeout', message: /not answering within 2s/ });

  dying.close();
  await clock.advance(REDISCOVER_MS);
  await eventually('a warning', () => logger.entries.some(({ error }) => /refused|closed/.test(error)));
  hasFields(t, await failure(valueOf('its')), { reason: 'SourceUnreachable' });
  t.strictSame([await valueOf('own'), await valueOf('other'), advertises('its')], ['0', '2', true]);
});

t.test("nothing is autogenerated until every delegate's discovery is known", async (t) => {
  const late = await otherAdapter(t, { '*': status(503, 'starting') });
  const { advertises, clock, state } = await setUp(t, [late.flag, CA_FLAG]);
  hasFields(t, await failure(() => advertises('m')), { reason: 'NotReady', message: /starting/ });
  const before = state.changes;
  late.routes['*'] = advertising('externalmetrics');
  await clock.advance(RETRY_DISCOVERY_MS);
  await eventually('discovery', () => advertises('m') === false);
  t.ok(state.changes > before, 'autoscalers are resolved again');
});

t.test('the token goes only to a verified server', async (t) => {
  const other = await otherAdapter(t, { [EXTERNAL]: advertising(), '*': values('2') });
  const wrongCa = `--delegate-ca-file=${directory.write('other.crt', (await createAuthority()).cert)}`;
  for (const args of [[], [wrongCa], [CA_FLAG, '--delegate-server-name=wrong.test']]) {
    hasFields(t, await failure((await setUp(t, [other.flag, ...args])).valueOf('m')), { message: /certificate/ });
  }
  t.equal(other.requests.length, 0);
  const paired = [
    other.flag,
    other.flag,
    CA_FLAG,
    wrongCa,
    '--delegate-server-name=tidegauge.test',
    '--delegate-server-name=',
  ];
  other.routes[EXTERNAL] = advertising('m');
  const { valueOf } = await setUp(t, paired);
  t.equal(await valueOf('m'), '2');
  t.match((await failure(valueOf('unlisted'))).message, /certificate/, 'the second has a CA of its own');

  await t.rejects(setUp(t, ['--delegate=http://127.0.0.1']), /begin it with https/);
  await t.rejects(setUp(t, [other.flag, CA_FLAG, CA_FLAG]), /once for each/);
  await t.rejects(setUp(t, [other.flag, `--delegate-ca-file=${directory.path}/none`]), /--delegate-ca-file/);
  await t.rejects(setUp(t, ['--shadow']), /add --delegate/);
});

t.test("shadow serves the delegate's answer, and reports how its own compares", async (t) => {
  const routes = { [EXTERNAL]: advertising(), [path('lost')]: status(500, 'down'), '*': values('60', '40') };
  const other = await otherAdapter(t, routes);
  const own = { near: '103', far: '50', lost: '1', broken: new MetricError('Stale', 'it is old', 'renew it') };
  const { valueOf, state, registry, logger } = await setUp(t, [other.flag, CA_FLAG, '--shadow'], own);
  for (const metric of ['near', 'far', 'far', 'broken', 'unowned']) t.equal(await valueOf(metric), '60');
  hasFields(t, await failure(valueOf('lost')), { message: /down/ });
  await eventually('the comparisons', () => logger.said('shadow difference').length === 3);
  const [{ values: counts }] = await registry.getMetricsAsJSON();
  t.strictSame(Object.fromEntries(counts.map(({ labels, value }) => [labels.result, value])), {
    match: 1,
    differs: 2,
    own_error: 1,
    delegate_error: 1,
  });
  hasFields(t, logger.said('shadow difference')[0], { metric: 'far', own: { value: 50 }, delegate: { value: 100 } });

  state.mode = 'serve';
  t.equal(await valueOf('far'), '50');
  state.mode = 'delegate';
  t.equal(await valueOf('far'), '60');
});

t.test('a forwarded request means what the first one did, and any answer is read or refused', async (t) => {
  const name = fc.string({ minLength: 1 }).filter((text) => !/^\.{1,2}$|\//.test(text));
  const selector = fc.constantFrom('', 'a=b', 'a/b in (c,d),!e,f!=');
  const urls = fc.tuple(name, name, selector, selector).map((parts) => parts.map(encodeURIComponent));
  const roundTrip = fc.property(urls, ([object, metric, first, second]) =>
    [
      path(metric),
      `${CUSTOM}/namespaces/shop/pods/${object}/${metric}`,
      `${CUSTOM}/nodes/${object}/${metric}`,
      `${CUSTOM}/namespaces/*/metrics/${metric}`,
    ].every((url) => {
      const [sent, received] = [parseMetricUrl(`${url}?labelSelector=${first}&metricLabelSelector=${second}`)].flatMap(
        (request) => [request, parseMetricUrl(requestPath(request))],
      );
      const essence = (request: object) => JSON.stringify({ ...request, metricSelector: 0, objectSelector: 0 });
      return essence(sent) === essence(received);
    }),
  );
  const item = fc.record({
    value: fc.oneof(fc.jsonValue(), fc.integer().map(String)),
    timestamp: fc.jsonValue(),
    window: fc.jsonValue(),
    metricLabels: fc.jsonValue(),
  });
  const fuzz = fc.property(fc.oneof(fc.jsonValue(), fc.record({ items: fc.array(item, { maxLength: 2 }) })), (list) => {
    try {
      return decodeAnswer(list, 'external', 'it', 1).items.every(
        ({ value, timestamp }) => /^\d+m?$/.test(value) && timestamp > 0,
      );
    } catch (error) {
      return error instanceof MetricError;
    }
  });
  t.doesNotThrow(() => fc.assert(roundTrip, { seed: 1, numRuns: 200 }));
  t.doesNotThrow(() => fc.assert(fuzz, { seed: 1, numRuns: 500 }));
});
