import fc from 'fast-check';
import t from 'tap';
import { rateQuery } from '../../../src/sources/skipper/rate-query.ts';
import { ingressShare, type RouteGroup, routeGroupShare } from '../../../src/sources/skipper/traffic.ts';
import { MetricError } from '../../../src/support/errors.ts';
import { throwsWith } from '../../support/assertions.ts';

const KEYS = ['zalando.org/backend-weights', 'zalando.org/stack-traffic-weights'];

function ingress(...weights: unknown[]) {
  const texts = weights.map((table) => (typeof table === 'string' ? table : JSON.stringify(table)));
  return { metadata: { name: 'shop', annotations: Object.fromEntries(texts.map((text, at) => [KEYS[at], text])) } };
}

const split = (weights: Record<string, number | undefined>) =>
  Object.entries(weights).map(([backendName, weight]) => ({ backendName, weight }));
const group = (spec: RouteGroup['spec']) => ({ metadata: { name: 'shop' }, spec });

t.test('the share of an Ingress backend', async (t) => {
  const share = ingressShare(ingress({ backend1: 40, backend2: 60 }), 'backend1', KEYS);
  t.equal(rateQuery('m', ['example.org'], share), 'sum(rate(m{host=~"example_org"}[1m])) * 0.4000');
  t.equal(ingressShare(ingress({ backend1: 80 }, { backend1: 100 }), 'backend1', KEYS), 1, 'the highest');
  t.equal(ingressShare(ingress({ backend1: 100 }), 'constructor', KEYS), 0, 'unlisted');
  t.equal(ingressShare(ingress(), undefined, KEYS), 1, 'no annotation');
  t.equal(ingressShare(ingress({ backend1: 5 }), 'backend1', []), 1, 'an annotation that no flag names');
  throwsWith(t, () => ingressShare(ingress({ backend1: 100 }), undefined, KEYS), {
    message: /selector label "backend"/,
  });
  for (const text of ['{', '[]', '{"a":"40"}', '{"a":-1}', '{"a":1e999}']) {
    throwsWith(t, () => ingressShare(ingress(text), 'a', KEYS), { message: /does not hold weights/ }, text);
  }
});

t.test('the share of a RouteGroup backend', async (t) => {
  const of = (weights: Parameters<typeof split>[0], backend?: string) =>
    routeGroupShare(group({ defaultBackends: split(weights) }), backend);
  t.equal(of({ a: 40, b: 60 }, 'a'), 0.4);
  t.equal(of({ a: 1, b: 3 }, 'a'), 0.25, 'weights are relative');
  t.equal(of({ a: undefined, b: 0 }, 'a'), 0.5, 'and equal when none is set');
  t.equal(of({ a: 40, b: 60 }, 'c'), 0);
  t.strictSame([of({ a: 5 }, 'b'), of({ a: 5 }), of({})], [1, 1, 1], 'nothing is split');
  throwsWith(t, () => of({ a: 40, b: 60 }), { message: /selector label "backend"/ });

  const backends = [{ name: 'redirect', type: 'shunt' }];
  const routed = (...routes: Parameters<typeof split>[0][]) =>
    group({ backends, defaultBackends: split({ a: 1, b: 1 }), routes: routes.map((r) => ({ backends: split(r) })) });
  t.equal(routeGroupShare(routed({ a: 1, b: 9 }, { a: 10, b: 90 }), 'a'), 0.1, "the routes' own weights");
  t.equal(routeGroupShare(routed({}, { redirect: 1 }), 'a'), 0.5, 'a redirect does not count');
  t.equal(routeGroupShare(routed({ a: 1 }, { b: 1 }), undefined), 1, 'all requests, when no backend is named');
  throwsWith(t, () => routeGroupShare(routed({}, { a: 1 }), 'a'), { message: /different shares.*set weight/ });
});

t.test("a RouteGroup's shares add up to one", async (t) => {
  const property = fc.property(fc.array(fc.nat(1000), { minLength: 2 }), (weights) => {
    const defaultBackends = weights.map((weight, index) => ({ backendName: `b${index}`, weight }));
    const shares = defaultBackends.map(({ backendName }) => routeGroupShare(group({ defaultBackends }), backendName));
    return Math.abs(shares.reduce((sum, share) => sum + share) - 1) < 1e-9;
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 7 }));
});

t.test('no host name changes the shape of the query', async (t) => {
  const property = fc.property(fc.array(fc.string({ maxLength: 3 }), { minLength: 1, maxLength: 2 }), (hosts) => {
    try {
      return /^sum\(rate\(m\{host=~"(?:[\w|-]|\[\^_\]\+)+"\}\[1m\]\)\) \* 1\.0000$/.test(rateQuery('m', hosts, 1));
    } catch (error) {
      return error instanceof MetricError;
    }
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 7, numRuns: 2000 }));
});
