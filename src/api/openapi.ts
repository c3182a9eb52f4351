import { fingerprint } from '../support/fingerprint.ts';
import { getEncoding } from './encoding.ts';
import type { ApiGroup } from './groups.ts';
import { JSON_TYPE } from './http.ts';
import { METRIC_PATHS, METRIC_QUERIES } from './target.ts';

type Dialect = 'v2' | 'v3';

// OpenAPI v2 has no `nullable`, and one unknown keyword would break the whole cluster's merged document. Clients may
// refuse unknown fields where `additionalProperties` is false, so that keyword is left out too.
function listSchema(group: ApiGroup, version: string): object {
  const published = JSON.stringify(getEncoding(group, version).listSchema, (key, value: unknown) =>
    key === 'nullable' || (key === 'additionalProperties' && value === false) ? undefined : value,
  );
  const kinds = [{ group: group.name, version, kind: group.listKind }];
  return { ...(JSON.parse(published) as object), 'x-kubernetes-group-version-kind': kinds };
}

function schemaName({ api, listKind }: ApiGroup, version: string): string {
  return `io.k8s.metrics.pkg.apis.${api}_metrics.${version}.${listKind}`;
}

function listPaths(group: ApiGroup, version: string, dialect: Dialect): [string, object][] {
  const typed = (type: string): object => (dialect === 'v2' ? { type } : { schema: { type } });
  const schema = { $ref: `#/${dialect === 'v2' ? 'definitions' : 'components/schemas'}/${schemaName(group, version)}` };
  const content = dialect === 'v2' ? { schema } : { content: { [JSON_TYPE]: { schema } } };
  const { watch: _refused, ...queries } = METRIC_QUERIES[group.api].properties;
  return METRIC_PATHS[group.api].map(({ scope, url, params }) => {
    const parameters = [
      ...Object.entries(params).map(([name, { type }]) => ({ name, in: 'path', required: true, ...typed(type) })),
      ...Object.entries(queries).map(([name, { type, description }]) => ({
        name,
        in: 'query',
        description,
        ...typed(type),
      })),
    ];
    const get = {
      operationId: `read${scope}${group.listKind}${version.toUpperCase()}`,
      description: 'Reads a metric.',
      ...(dialect === 'v2' && { produces: [JSON_TYPE] }),
      responses: { 200: { description: 'OK', ...content } },
    };
    return [`/apis/${group.name}/${version}${url.replace(/:(\w+)/g, '{$1}')}`, { get, parameters }];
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
