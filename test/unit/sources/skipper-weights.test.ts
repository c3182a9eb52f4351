import t from 'tap';
import { ingressShare } from '../../../src/sources/skipper/traffic.ts';
import { failure } from '../../support/services.ts';

const [ROUTING, DESIRED] = ['zalando.org/backend-weights', 'zalando.org/stack-traffic-weights'];

function share(backend: string, tables: Record<string, object>, services: Record<string, string[]>): number {
  const annotations = Object.fromEntries(Object.entries(tables).map(([key, table]) => [key, JSON.stringify(table)]));
  const paths = Object.entries(services).flatMap(([path, names]) =>
    names.map((name) => ({ path, backend: { service: { name } } })),
  );
  const ingress = {
    metadata: { name: 'shop', annotations },
    spec: { rules: [{ host: 'shop.test', http: { paths } }] },
  };
  return ingressShare(ingress, backend, [ROUTING, DESIRED]);
}

t.test("an Ingress's weights are relative among the Services of a path", async (t) => {
  const both = { '/': ['a', 'b'] };
  t.equal(share('a', { [ROUTING]: { a: 3, b: 1 } }, both), 0.75);
  t.equal(share('a', { [ROUTING]: { a: 3, b: 1 } }, {}), 0.75, 'or among themselves, without paths');
  t.equal(share('a', { [ROUTING]: { a: 0, b: 0 } }, both), 0.5, 'all zero means equal shares');
  t.equal(share('a', { [ROUTING]: {} }, both), 0.5);
  t.equal(share('a', {}, both), 0.5, 'and so does no annotation');
  t.equal(share('b', { [ROUTING]: { a: 5 } }, both), 0, 'a Service without a weight');
  t.equal(share('a', { [ROUTING]: { a: 30, b: 10, gone: 60 } }, both), 0.75, 'a weight without a Service');
  t.equal(share('gone', { [ROUTING]: { a: 30, b: 10, gone: 60 } }, both), 0);
  t.equal(share('a', { [ROUTING]: { a: 3, b: 1, c: 4 } }, { ...both, '/static': ['c'] }), 0.75, "another's path");
});

t.test('traffic that is about to be switched counts before its Service is on a path', async (t) => {
  t.equal(share('b', { [ROUTING]: { a: 100 }, [DESIRED]: { a: 1, b: 4 } }, { '/': ['a'] }), 0.8);
});

t.test('paths that give a backend different shares are an error', async (t) => {
  const error = await failure(() => share('a', { [ROUTING]: { a: 3, b: 1 } }, { '/': ['a', 'b'], '/admin': ['a'] }));
  t.match(error.message, /paths give "a" different shares.*set weight/);
});
