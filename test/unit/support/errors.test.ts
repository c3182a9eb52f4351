import t from 'tap';
import { atPath, invalidConfiguration, MetricError } from '../../../src/support/errors.ts';
import { hasFields, throwsWith } from '../../support/assertions.ts';

await t.test("an error's code is its reason, unless it is given one or names a missing object", async (t) => {
  const limited = new MetricError('RateLimited', 'it is busy', 'wait', 5000);
  hasFields(t, limited, { code: 'RateLimited', message: 'it is busy; wait', retryAfterMs: 5000, path: undefined });
  t.equal(invalidConfiguration('a', 'b', { code: 'UnknownKey' }).code, 'UnknownKey');
  t.equal(invalidConfiguration('a', 'b', { missing: { kind: 'Secret', name: 'login' } }).code, 'MissingObject');
});

await t.test('a reworded error keeps its data', async (t) => {
  const details = { path: ['backend'], missing: { kind: 'MetricBackend', name: 'main' } };
  const reworded = invalidConfiguration('a', 'b', details).with({ what: 'c' });
  hasFields(t, reworded, { ...details, code: 'MissingObject', reason: 'InvalidConfiguration', message: 'c; b' });
  t.equal(invalidConfiguration('a', 'b').with({ reason: 'Stale' }).code, 'Stale');
});

await t.test('atPath nests paths, and leaves other errors alone', async (t) => {
  const fail = (error: Error) => (): never => {
    throw error;
  };
  const inner = (): never => atPath(['ca'], fail(invalidConfiguration('a', 'b')));
  throwsWith(t, () => atPath(['tls'], inner), { path: ['tls', 'ca'], message: 'a; b' });
  throwsWith(t, () => atPath(['tls'], fail(new TypeError('c'))), { name: 'TypeError', path: undefined });
});
