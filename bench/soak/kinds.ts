// The kinds of metric that the soak churns. Each has a name that is never used again, as leaks hide behind reuse.
import type { Manifest } from '../../test/support/admin.ts';
import { fromSecret, metricBackend, secret } from '../../test/support/backends.ts';
import { stamp, stampQuery } from '../../test/support/faults/witness.ts';
import { annotationsFor } from '../../test/support/json-source.ts';
import type { Prometheus } from '../../test/support/prometheus.ts';
import { deployment, externalMetric, hpa, metricDefinition, podsMetric } from '../../test/support/workloads.ts';

export const MAX_AGE_S = 15;
const MAX_AGE = `${MAX_AGE_S}s`;
/** So high that the controller never scales up. */
const TARGET = '1P';

export interface Place {
  namespace: string;
  name: string;
  prometheus: Prometheus;
  sourceUrl: string;
  podPort: number;
}

export interface Kind {
  /** The objects that make the metric `name` serve the stamps of `id`. Applying them with another id is an edit. */
  objects(place: Place, id: number): Manifest[];
  remove?(place: Place): void;
  pods?: boolean;
  /** Its source never gives a value. */
  failing?: boolean;
}

function external({ namespace, name }: Place, collector = '', keys?: Record<string, string>): Manifest {
  const annotations = keys && annotationsFor(`external.${name}.${collector}`, { 'max-age': MAX_AGE, ...keys });
  return hpa(namespace, name, { metrics: [externalMetric(name, { averageValue: TARGET })], annotations });
}

function defined({ namespace }: Place, name: string, id: number): Manifest {
  return metricDefinition(namespace, name, { prometheus: { query: stampQuery(id) }, maxAge: MAX_AGE });
}

function fromPods(collector: string, keys: Record<string, string>): Kind {
  return {
    pods: true,
    objects({ namespace, name, podPort }, id) {
      const all = { ...keys, port: `${podPort}`, 'raw-query': `edit=${id}`, 'max-age': MAX_AGE };
      const annotations = annotationsFor(`pods.${name}.${collector}`, all);
      const options = { metrics: [podsMetric(name, TARGET)], minReplicas: 2, annotations };
      return [deployment(namespace, name, 2), hpa(namespace, name, options)];
    },
  };
}

const failing = (path: string): Kind => ({
  failing: true,
  objects: (place, id) => [
    external(place, 'json-path', { endpoint: `${place.sourceUrl}/${path}?${id}`, 'json-key': '$.value' }),
  ],
});

export const KINDS: Record<string, Kind> = {
  annotated: { objects: (place, id) => [external(place, 'prometheus', { query: stampQuery(id) })] },
  defined: { objects: (place, id) => [defined(place, place.name, id), external(place)] },
  formula: {
    objects(place, id) {
      const formula = { inputs: { x: `${place.name}-input` }, expression: `max(x, ${id})` };
      const whole = metricDefinition(place.namespace, place.name, { formula, maxAge: MAX_AGE });
      return [defined(place, `${place.name}-input`, id), whole, external(place)];
    },
  },
  generated: {
    objects(place, id) {
      place.prometheus.set(place.name, { namespace: place.namespace }, () => stamp(id));
      return [external(place)];
    },
    remove: ({ prometheus, name }) => prometheus.remove(name),
  },
  // The source answers with the stamp of the token, so an edit is a rotation.
  backend: {
    objects: (place, id) => [
      secret(place.namespace, place.name, { token: `${id}` }),
      metricBackend(place.namespace, place.name, {
        url: place.sourceUrl,
        auth: { bearerToken: fromSecret(place.name, 'token') },
      }),
      external(place, 'json-path', { backend: place.name, path: '/token', 'json-key': '$.value' }),
    ],
  },
  json: fromPods('json-path', { path: '/json', 'json-key': '$.value' }),
  scraped: fromPods('scrape', { path: '/metrics', series: 'value' }),
  erring: failing('error'),
  hanging: failing('hang'),
};
