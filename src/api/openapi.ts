import { fingerprint } from '../support/fingerprint.ts';
import type { ApiGroup } from './groups.ts';

type Dialect = 'v2' | 'v3';

const JSON_TYPE = 'application/json';
const PATHS = {
  external: { Namespaced: 'namespaces/{namespace}/{metric}' },
  custom: {
    Cluster: '{resource}/{name}/{metric}',
    Namespace: 'namespaces/{namespace}/metrics/{metric}',
    Namespaced: 'namespaces/{namespace}/{resource}/{name}/{metric}',
  },
};
const QUERIES = {
  external: { labelSelector: "Selects the metric's series." },
  custom: {
    labelSelector: 'Selects the objects, where the name is "*".',
    metricLabelSelector: "Selects the metric's series.",
  },
};

const text = (description: string): object => ({ type: 'string', description });
const record = (description: string, properties: object): object => ({ type: 'object', description, properties });

function itemProperties({ api }: ApiGroup, version: string): object {
  const metricName = text("The metric's name.");
  const window = { type: 'integer', format: 'int64', description: 'The seconds over which the value was taken.' };
  const selector = { type: 'object', description: 'The label selector that the metric was asked for with.' };
  const common = {
    timestamp: { ...text('When the value was taken.'), format: 'date-time' },
    value: text('The value, as a quantity.'),
  };
  if (api === 'external') {
    const metricLabels = {
      type: 'object',
      description: "The series' labels.",
      additionalProperties: { type: 'string' },
    };
    return { metricName, metricLabels, window, ...common };
  }
  const describedObject = record('The object that the value describes.', {
    apiVersion: text('Its group and version.'),
    kind: text('Its kind.'),
    namespace: text('Its namespace.'),
    name: text('Its name.'),
  });
  if (version === 'v1beta1') return { describedObject, metricName, selector, window, ...common };
  const metric = record('The metric.', { name: metricName, selector });
  return { describedObject, metric, windowSeconds: window, ...common };
}

// Shared Kubernetes types are spelt out in place: the aggregator renames definitions that clash with its own.
function listSchema(group: ApiGroup, version: string): object {
  return {
    ...record('The values of one metric.', {
      apiVersion: text('The group and version of this list.'),
      kind: text('The kind of this list.'),
      metadata: { type: 'object', description: 'Always empty.' },
      items: { type: 'array', description: 'The values.', items: record('One value.', itemProperties(group, version)) },
    }),
    required: ['items'],
    'x-kubernetes-group-version-kind': [{ group: group.name, version, kind: group.listKind }],
  };
}

function schemaName({ api, listKind }: ApiGroup, version: string): string {
  return `io.k8s.metrics.pkg.apis.${api}_metrics.${version}.${listKind}`;
}

function listPaths(group: ApiGroup, version: string, dialect: Dialect): [string, object][] {
  const typed = dialect === 'v2' ? { type: 'string' } : { schema: { type: 'string' } };
  const schema = { $ref: `#/${dialect === 'v2' ? 'definitions' : 'components/schemas'}/${schemaName(group, version)}` };
  const content = dialect === 'v2' ? { schema } : { content: { [JSON_TYPE]: { schema } } };
  const queries = { ...QUERIES[group.api], explain: 'With "true", says where the value comes from instead.' };
  return Object.entries(PATHS[group.api]).map(([scope, path]) => {
    const parameters = [
      ...[...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({ name, in: 'path', required: true, ...typed })),
      ...Object.entries(queries).map(([name, description]) => ({ name, in: 'query', description, ...typed })),
    ];
    const get = {
      operationId: `read${scope}${group.listKind}${version.toUpperCase()}`,
      description: 'Reads a metric.',
      ...(dialect === 'v2' && { produces: [JSON_TYPE] }),
      responses: { 200: { description: 'OK', ...content } },
    };
    return [`/apis/${group.name}/${version}/${path}`, { get, parameters }];
  });
}

/** Every OpenAPI document, by its path. */
export function openApiDocuments(groups: readonly ApiGroup[], release: string): Map<string, object> {
  const info = { title: 'Tidegauge', version: release };
  const served = groups.flatMap((group) => group.versions.map((version) => ({ group, version })));
  const v3 = served.map(({ group, version }) => ({
    key: `apis/${group.name}/${version}`,
    document: {
      openapi: '3.0.0',
      info,
      paths: Object.fromEntries(listPaths(group, version, 'v3')),
      components: { schemas: { [schemaName(group, version)]: listSchema(group, version) } },
    },
  }));
  const v2 = {
    swagger: '2.0',
    info,
    paths: Object.fromEntries(served.flatMap(({ group, version }) => listPaths(group, version, 'v2'))),
    definitions: Object.fromEntries(
      served.map(({ group, version }) => [schemaName(group, version), listSchema(group, version)]),
    ),
  };
  const index = v3.map(({ key, document }): [string, object] => [
    key,
    { serverRelativeURL: `/openapi/v3/${key}?hash=${fingerprint(document)}` },
  ]);
  return new Map<string, object>([
    ['/openapi/v2', v2],
    ['/openapi/v3', { paths: Object.fromEntries(index) }],
    ...v3.map(({ key, document }): [string, object] => [`/openapi/v3/${key}`, document]),
  ]);
}
