import t from 'tap';
import { CollectorFactory } from '../../../src/collectors/factory.ts';
import { parseSelector } from '../../../src/kube/selector.ts';

const plugin = (name: string, ...registrations: object[]): any => ({ name, registrations });
const subject = (type: string, { name = 'm', kind = '', selector = '' } = {}): any => ({
  type,
  name,
  object: { kind },
  selector: parseSelector(selector),
});

const factory = new CollectorFactory([
  plugin('pods-named', { type: 'Pods', name: 'a' }),
  plugin('pods-default', { type: 'Pods' }),
  plugin('ingress-named', { type: 'Object', kind: 'Ingress', name: 'a' }),
  plugin('ingress-default', { type: 'Object', kind: 'Ingress' }),
  plugin('route-named', { type: 'Object', kind: 'Route', name: 'a' }),
  plugin('any-named', { type: 'Object', name: 'b' }),
  plugin('any-default', { type: 'Object' }),
  plugin('first', { type: 'External', name: 'a', legacyNames: ['old-a'] }),
  plugin('second', { type: 'External', name: 'b' }),
]);
const chosen = (wanted: any, annotated?: string) => factory.select(wanted, annotated)?.name;

t.test('Pods: the named plugin, else the default', async (t) => {
  t.strictSame(
    ['a', 'A', 'other'].map((name) => chosen(subject('Pods'), name)),
    ['pods-named', 'pods-named', 'pods-default'],
  );
});

t.test("Object: the kind's plugins, and only for a kind without any, those for every kind", async (t) => {
  const forKind = (kind: string) => ['a', 'b'].map((name) => chosen(subject('Object', { kind }), name));
  t.strictSame(forKind('Ingress'), ['ingress-named', 'ingress-default']);
  t.strictSame(forKind('Route'), ['route-named', undefined]);
  t.strictSame(forKind('Service'), ['any-default', 'any-named']);
});

t.test("External: the type label, the annotation's collector, the metric name", async (t) => {
  t.equal(chosen(subject('External', { selector: 'type=a', name: 'b' }), 'b'), 'first');
  t.equal(chosen(subject('External', { selector: 'type=orders', name: 'a' }), 'b'), 'second');
  t.equal(chosen(subject('External', { name: 'old-a' }), 'unknown'), 'first');
  t.equal(chosen(subject('External'), 'unknown'), undefined);
});

t.test('a type label, a legacy name or a kind claims a metric; a default alone does not', async (t) => {
  const claimed = [
    subject('External', { selector: 'type=b' }),
    subject('External', { name: 'old-a' }),
    subject('Object', { kind: 'Ingress' }),
  ];
  const unclaimed = [
    subject('Pods'),
    subject('Object', { kind: 'Service' }),
    subject('External', { name: 'a' }),
    subject('External', { name: '__proto__' }),
  ];
  t.strictSame(
    [...claimed, ...unclaimed].map((wanted) => factory.claims(wanted)),
    [true, true, true, false, false, false, false],
  );
});

t.test('a taken place is refused', async (t) => {
  t.throws(() => factory.register(plugin('third', { type: 'External', name: 'B' })), /"second" has/);
  t.equal(factory.named('third'), undefined);
});
