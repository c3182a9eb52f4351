import type { Http2SecureServer } from 'node:http2';
import type { TLSSocket } from 'node:tls';
import Fastify, {
  type FastifyInstance,
  type FastifyReply,
  type FastifyRequest,
  type RouteGenericInterface,
} from 'fastify';
import type { Logger } from '../support/logger.ts';
import type { Authenticator } from './auth/authenticator.ts';
import type { Caller } from './auth/caller.ts';
import { aggregatedDiscovery, aggregatedVersion, groupDocument, groupList, resourceList } from './discovery.ts';
import { type ApiGroup, VIA_HEADER } from './groups.ts';
import { openApiDocuments } from './openapi.ts';
import type { MetricsProvider } from './provider.ts';
import type { Reads } from './reads.ts';
import { isExpected, type JsonResponse, StatusError, toStatusResponse } from './status.ts';
import { noSuchPath } from './target.ts';
import { JSON_HEADERS, type Transport } from './transport.ts';

export interface RoutesOptions {
  transport: Transport;
  authenticator: Authenticator;
  reads: Reads;
  provider: MetricsProvider;
  groups: readonly ApiGroup[];
  version: string;
  logger: Logger;
  readiness(): string[];
  liveness(): string[];
}

type App = FastifyInstance<Http2SecureServer>;
type Request = FastifyRequest<RouteGenericInterface, Http2SecureServer>;
type Reply = FastifyReply<RouteGenericInterface, Http2SecureServer>;

// No route has a schema, and Fastify's own compilers would cost megabytes to load.
const noCompiler = (): never => {
  throw new Error('routes take no schemas');
};

// As bytes, because Fastify would add a charset to text, and the aggregator compares the type as a whole.
function send(reply: Reply, { code, body }: JsonResponse, type: string = JSON_HEADERS['content-type']): void {
  void reply.code(code).headers(JSON_HEADERS).header('content-type', type).send(Buffer.from(body));
}

const ok = (document: object): JsonResponse => ({ code: 200, body: JSON.stringify(document) });

/** Undefined once an HTTP/2 connection has closed. */
function getTlsSocket({ raw }: Request): TLSSocket | undefined {
  return (raw.httpVersionMajor === 2 ? raw.stream.session?.socket : raw.socket) as TLSSocket | undefined;
}

async function authenticateCaller(request: Request, { authenticator, transport }: RoutesOptions): Promise<Caller> {
  const socket = getTlsSocket(request);
  if (!socket) throw new StatusError(400, 'the connection has closed');
  const credentials = { socket, rawHeaders: request.raw.rawHeaders, authorization: request.headers.authorization };
  const caller = authenticator.known(credentials) ?? (await authenticator.authenticate(credentials));
  transport.limiter.authenticated(socket, caller.proxied);
  return caller;
}

function addProbes(app: App, options: RoutesOptions): void {
  const probes = {
    '/healthz': () => options.liveness(),
    '/livez': () => options.liveness(),
    '/readyz': () => options.readiness(),
  };
  for (const [path, failing] of Object.entries(probes)) {
    app.get(path, (_request, reply) => {
      const names = failing();
      if (names.length > 0) throw new StatusError(503, `${path} is waiting for: ${names.join(', ')}`);
      void reply.send('ok');
    });
  }
}

/** Open to anyone who is authenticated, with no review, so that an APIService stays Available without them. */
function addDocuments(app: App, options: RoutesOptions): void {
  const { groups, provider, version: release } = options;
  const serve = (path: string, answer: (request: Request, reply: Reply) => void): void => {
    app.get(path, async (request, reply) => {
      await authenticateCaller(request, options);
      answer(request, reply);
      return reply;
    });
  };
  const document = (path: string, make: () => object): void =>
    serve(path, (_request, reply) => send(reply, ok(make())));

  const [major, minor] = release.split('.');
  document('/version', () => ({ major, minor, gitVersion: `v${release}`, compiler: `node ${process.version}` }));
  serve('/apis', ({ headers }, reply) => {
    const format = aggregatedVersion(headers.accept);
    void reply.header('vary', 'Accept');
    if (!format) return send(reply, ok(groupList(groups)));
    const type = `application/json;g=apidiscovery.k8s.io;v=${format};as=APIGroupDiscoveryList`;
    send(reply, ok(aggregatedDiscovery(groups, format, provider)), type);
  });
  for (const group of groups) {
    document(`/apis/${group.name}`, () => groupDocument(group));
    for (const version of group.versions) {
      document(`/apis/${group.name}/${version}`, () => resourceList(group, version, provider));
    }
  }
  for (const [path, specification] of openApiDocuments(groups, release)) {
    const response = ok(specification);
    serve(path, ({ headers }, reply) => {
      if (!/json|\*/.test(headers.accept || '*'))
        throw new StatusError(406, 'OpenAPI is served as application/json only');
      send(reply, response);
    });
  }
}

export async function buildRoutes(options: RoutesOptions): Promise<App> {
  const app = Fastify<Http2SecureServer>({
    http2: true,
    https: {},
    serverFactory: () => options.transport.server,
    routerOptions: { ignoreTrailingSlash: true },
    schemaController: { compilersFactory: { buildValidator: noCompiler, buildSerializer: noCompiler } },
    frameworkErrors: (_error, _request, reply) =>
      send(reply as Reply, toStatusResponse(new StatusError(400, 'the path is not a valid URL; write "%" as %25'))),
  });
  app.addHook('onRequest', ({ method }, _reply, done) => {
    const reads = method === 'GET' || method === 'HEAD';
    done(reads ? undefined : new StatusError(405, `metrics cannot be changed with ${method}; use GET`));
  });
  app.addHook('onSend', (request, reply, payload, done) => {
    const socket = getTlsSocket(request);
    if (socket && Buffer.isBuffer(payload)) options.transport.limiter.hold(socket, payload.length, reply.raw);
    done();
  });
  app.setErrorHandler((error, _request, reply) => {
    if (!isExpected(error)) options.logger.error({ err: error }, 'a request failed unexpectedly');
    send(reply, toStatusResponse(error));
  });
  app.setNotFoundHandler(async (request) => {
    await authenticateCaller(request, options);
    throw noSuchPath();
  });
  addProbes(app, options);
  addDocuments(app, options);
  app.get('/apis/:group/:version/*', async (request, reply) => {
    send(
      reply,
      await options.reads.read(request.url, await authenticateCaller(request, options), request.headers[VIA_HEADER]),
    );
    return reply;
  });
  await app.ready();
  return app;
}
