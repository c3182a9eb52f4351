import { Registry } from 'prom-client';
import t from 'tap';
import { delegation } from '../../../../src/integrations/delegation/index.ts';
import { MetricError } from '../../../../src/support/errors.ts';
import { Flags } from '../../../../src/support/flags.ts';
import { EXTERNAL } from '../../../support/adapter.ts';
import { fakeProvider, pki } from '../../../support/api-server.ts';
import { parseMetricUrl } from '../../../support/metric-requests.ts';
import { freePort, scratchDirectory } from '../../../support/processes.ts';
import { listen, testServices } from '../../../support/services.ts';
import { SCALED_OBJECT_LABEL, startKeda } from '../../../support/stand-ins/keda.ts';

type Scope = Parameters<typeof listen>[0];

const KEDAS = `${SCALED_OBJECT_LABEL}=web`;
const directory = scratchDirectory('ownership');
const CA_FLAG = `--delegate-ca-file=${directory.write('ca.crt', pki.ca.cert)}`;
t.teardown(directory.remove);

/** An adapter that lists these names, and answers every read with 2 until `state.code` changes. */
async function startAdapterListing(t: Scope, ...names: string[]) {
  const state = { code: 200 };
  const { url } = await listen(
    t,
    (request, response) => {
      const discovery = { kind: 'APIResourceList', resources: names.map((name) => ({ name })) };
      if (!request.url.includes('/namespaces/')) return response.end(JSON.stringify(discovery));
      const body = state.code === 200 ? { items: [{ value: '2' }] } : { kind: 'Status', message: 'it failed' };
      return response.writeHead(state.code).end(JSON.stringify(body));
    },
    { tls: pki.serving },
  );
  return { url, state };
}

/** Tidegauge itself defines only "own", as 1. A read gives the values, or the reason and message of its error. */
async function setUp(t: Scope, mode: string, ...delegates: { url: string }[]) {
  const flags = new Flags(delegation.flags, [CA_FLAG, ...delegates.map(({ url }) => `--delegate=${url}`)]);
  const services = testServices(t, { kube: { bearerToken: async () => 'token' } as any });
  const started = await delegation.start({ flags, services, invalidate() {} } as any);
  t.teardown(() => started.close?.());
  await started.discovery?.firstAttempt();
  const inner = fakeProvider({
    read({ metric }) {
      if (metric === 'own') return { items: [{ value: '1', timestamp: 1 }] };
      throw new MetricError('NotFound', 'it is not defined', 'did you mean "own"?');
    },
  });
  const runtime: any = {
    registry: new Registry(),
    getMode: () => mode,
    catalog: { index: { distinctReaders: () => [] } },
  };
  const provider = started.serve!(runtime).wrapProvider!(inner);
  return async (metric: string, selector = ''): Promise<string> => {
    const url = `${EXTERNAL}/namespaces/shop/${metric}?labelSelector=${encodeURIComponent(selector)}`;
    try {
      const { items } = await provider.read(parseMetricUrl(url));
      return items.map(({ value }) => value).join();
    } catch (error) {
      return `${(error as MetricError).reason}: ${(error as MetricError).message}`;
    }
  };
}

t.test("KEDA's 500 for what is not its own hides no advice and fails no metric, under any selector", async (t) => {
  const keda = await startKeda(t, pki.serving);
  for (const selector of ['', 'queue=mail', 'queue in (a,b)', 'queue!=dlq', '!dlq']) {
    for (const mode of ['serve', 'shadow']) {
      const misspelt = await (await setUp(t, mode, keda))('onw', selector);
      t.match(misspelt, /^NotFound: it is not defined, and the delegate \S+ does not have it; did you mean "own"\?$/);
      t.equal(await (await setUp(t, mode, keda))('own', selector), '1');
    }
  }
});

t.test('once known, KEDA is asked only for its own metrics, so its outage fails only those', async (t) => {
  const keda = await startKeda(t, pki.serving);
  const read = await setUp(t, 'shadow', keda);
  t.strictSame([await read('own'), await read('own'), keda.count('own')], ['1', '1', 1]);
  keda.close();
  t.equal(await read('own'), '1');
  t.match(await read('own', KEDAS), /^SourceUnreachable/);
});

t.test("KEDA's real failure gives way neither to the next delegate nor to Tidegauge", async (t) => {
  const [keda, next] = [await startKeda(t, pki.serving), await startAdapterListing(t)];
  for (const metric of ['own', 'm']) keda.triggers.set(`web/${metric}`, () => Promise.reject(new Error('down')));
  const read = await setUp(t, 'shadow', keda, next);
  for (const when of ['before it is known as KEDA', 'afterwards']) {
    t.match(await read('own', KEDAS), /^QueryRejected: .*metric:own encountered error$/, when);
    t.match(await read('m', KEDAS), /^QueryRejected: .*metric:m encountered error$/, when);
    t.equal(await read('m'), '2');
  }
});

t.test('a metric that a delegate has answered stays its own, listed or not', async (t) => {
  const [first, next] = [await startAdapterListing(t, 'another'), await startAdapterListing(t)];
  const read = await setUp(t, 'shadow', first, next);
  t.equal(await read('own'), '2');
  first.state.code = 500;
  t.match(await read('own'), /^QueryRejected/);
  first.state.code = 404;
  t.match(await read('own'), /^NotFound/);
  t.equal(await read('never-its'), '2');
});

t.test("in shadow mode, a gap in a listed metric is not filled with Tidegauge's value", async (t) => {
  const [listing, other] = [await startAdapterListing(t, 'own'), await startAdapterListing(t, 'another')];
  for (const { state } of [listing, other]) state.code = 404;
  t.match(await (await setUp(t, 'shadow', listing))('own'), /^NotFound/);
  t.equal(await (await setUp(t, 'shadow', other))('own'), '1');
});

t.test('a delegate that is down from the start keeps its place, and hides no advice', async (t) => {
  const dead = { url: `https://127.0.0.1:${await freePort()}` };
  const read = await setUp(t, 'serve', dead, await startAdapterListing(t, 'm'));
  t.match(await read('m'), /^SourceUnreachable: .*refused the connection/);
  t.match(await read('onw'), /^SourceUnreachable: .*refused the connection.*it is not defined; did you mean "own"\?$/);
});

t.test("a later delegate that is down from the start does not fail KEDA's metrics", async (t) => {
  const [keda, dead] = [await startKeda(t, pki.serving), { url: `https://127.0.0.1:${await freePort()}` }];
  keda.triggers.set('web/m', async () => 7);
  const read = await setUp(t, 'serve', keda, dead);
  t.equal(await read('m', KEDAS), '7');
  t.match(await read('m'), /^SourceUnreachable/);
});
