import fc from 'fast-check';
import t from 'tap';
import { readFluxValues } from '../../../src/sources/influxdb/annotated-csv.ts';
import { createInfluxdbCollector } from '../../../src/sources/influxdb/collector.ts';
import { MetricError } from '../../../src/support/errors.ts';
import { hasFields } from '../../support/assertions.ts';
import { collect, failure, testBackend, testServices } from '../../support/services.ts';
import { fluxTable, startInfluxdb } from '../../support/stand-ins/influxdb.ts';

const table = (...values: (string | number)[]) =>
  fluxTable(
    { metricvalue: 'double' },
    values.map((value) => [value]),
  );
const collector = createInfluxdbCollector(testServices(t), 'ops');
// The "Flux" of these tests is the answer itself.
const server = await startInfluxdb(t, { token: 'CANARY', org: 'ops' }, (flux) => flux);
const auth = { type: 'bearer', token: 'CANARY' } as const;
const defaults = { influxdb: testBackend(server.url, { name: '--influxdb-address', owner: 'operator', auth }) };
const read = (config: object) => collect(collector, config, { defaults });

t.test('the value is decoded', async (t) => {
  t.strictSame(await read({ query: table(1.005) }), { kind: 'value', value: 1.005 });
  hasFields(t, await read({ query: fluxTable({ _value: 'long', metricvalue: 'long' }, [[1, 2]]) }), { value: 2 });
  hasFields(t, await read({ query: fluxTable({ note: 'string', _value: 'long' }, [['"a,\r\n\r\n#b"', 3]]) }), {
    value: 3,
  });
  const twoShapes = table(1, '', 2) + fluxTable({ host: 'string', metricvalue: 'long' }, [['9', 4]]);
  hasFields(t, await read({ query: twoShapes, aggregator: 'sum' }), { value: 7 });
  hasFields(t, await read({ query: `\uFEFF${table(5).replaceAll('\r', '')}` }), { value: 5 });
});

t.test('what is not one number is never read as one', async (t) => {
  hasFields(t, await read({ query: '\r\n' }), { kind: 'empty' });
  hasFields(t, await read({ query: table('') }), { kind: 'empty' });
  for (const [query, message] of [
    [table(1, 2), /2 rows .* set aggregator/],
    [table('CANARY'), /not a number/],
    [fluxTable({ depth: 'long' }, [[1]]), /rename the column/],
    [`${table(1)}#datatype,string,string\r\n,error,reference\r\n,CANARY ran out of memory,\r\n`, /failed while it ran/],
    ['<html lang="CANARY">', /not CSV/],
  ] as const) {
    const error = await failure(read({ query }));
    t.match(error.message, message);
    t.notMatch(error.message, /CANARY/);
  }
  hasFields(t, await failure(read({ query: table(1), org: 'other' })), { reason: 'QueryRejected' });
});

t.test('a long result is read in slices, up to a limit', async (t) => {
  const numbers = Array.from({ length: 5000 }, (_, index) => index);
  t.strictSame(await readFluxValues(table(...numbers)), numbers);
  hasFields(t, await failure(readFluxValues(`,_value${'\n'.repeat(2e6)}`)), {
    reason: 'LimitExceeded',
    what: /10000 lines/,
  });
});

t.test("another address never gets the operator's token", async (t) => {
  const own = await startInfluxdb(t, { token: 'mine', org: 'team' }, () => table(8));
  const config = { query: 'q', address: own.url, org: 'team' };
  hasFields(t, await failure(read(config)), { reason: 'SourceUnauthorized' });
  hasFields(t, await read({ ...config, token: 'mine' }), { value: 8 });
  const closed = {
    get influxdb(): never {
      throw new MetricError('InvalidConfiguration', 'it does not admit the namespace', 'ask the operator');
    },
  };
  hasFields(t, await collect(collector, { ...config, token: 'mine' }, { defaults: closed }), { value: 8 });
  const backend = testBackend(own.url, { auth: { type: 'bearer', token: 'mine' } });
  hasFields(t, await collect(collector, { query: 'q', org: 'team' }, { backend }), { value: 8 });
  t.notMatch(JSON.stringify(own.requests), /CANARY/);
  hasFields(t, await read({ query: table(2), address: server.url }), { value: 2 }, "the operator's own address does");
  hasFields(t, await failure(collect(collector, config, { backend })), { message: /both address and a backend/ });
});

t.test('any numbers survive the CSV, and any text fails cleanly', async (t) => {
  const tables = fc.array(fc.array(fc.double({ noNaN: true, noDefaultInfinity: true })));
  const survives = fc.asyncProperty(tables, async (all) => {
    const values = await readFluxValues(all.map((rows) => table(...rows)).join(''));
    return values.join() === all.flat().join();
  });
  await t.resolves(fc.assert(survives, { seed: 7 }));
  const text = fc.string({ unit: fc.constantFrom(',', '"', '\n', '\r\n', '#', '_value', '1', 'x'), maxLength: 30 });
  const failsCleanly = fc.asyncProperty(text, (csv) =>
    readFluxValues(csv).then(
      (values) => values.every(Number.isFinite),
      (error) => error instanceof MetricError,
    ),
  );
  await t.resolves(fc.assert(failsCleanly, { seed: 7, numRuns: 500 }));
});
