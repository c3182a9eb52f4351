import { aggregatedDiscovery, aggregatedVersion, groupDocument, groupList, resourceList } from '../discovery.ts';
import type { ApiGroup } from '../groups.ts';
import { type App, JSON_TYPE } from '../http.ts';
import { openApiDocuments } from '../openapi.ts';
import type { MetricsProvider } from '../provider.ts';
import { StatusError } from '../status.ts';

export interface DocumentRoutesOptions {
  provider: MetricsProvider;
  groups: readonly ApiGroup[];
  /** Tidegauge's own version. */
  version: string;
}

/** Discovery, OpenAPI and the version need no authorization, so an APIService stays Available while reviews fail. */
export function documentRoutes(app: App, { groups, provider, version: release }: DocumentRoutesOptions): void {
  const [major, minor] = release.split('.');
  app.get('/version', () => ({ major, minor, gitVersion: `v${release}`, compiler: `node ${process.version}` }));

  app.get('/apis', ({ headers }, reply) => {
    const format = aggregatedVersion(headers.accept);
    void reply.header('vary', 'Accept');
    if (!format) return groupList(groups);
    // Fastify leaves the content type as it is only when the reply has a serialiser of its own.
    void reply
      .type(`${JSON_TYPE};g=apidiscovery.k8s.io;v=${format};as=APIGroupDiscoveryList`)
      .header('x-content-type-options', 'nosniff')
      .serializer(JSON.stringify);
    return aggregatedDiscovery(groups, format, provider);
  });

  for (const group of groups) {
    app.get(`/apis/${group.name}`, () => groupDocument(group));
    for (const version of group.versions) {
      app.get(`/apis/${group.name}/${version}`, () => resourceList(group, version, provider));
    }
  }

  for (const [path, document] of openApiDocuments(groups, release)) {
    app.get(path, ({ headers }) => {
      if (/json|\*/.test(headers.accept || '*')) return document;
      throw new StatusError(406, `OpenAPI is served as ${JSON_TYPE} only`);
    });
  }
}
