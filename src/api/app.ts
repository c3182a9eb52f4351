import Fastify, { type FastifyError, type FastifySchemaValidationError } from 'fastify';
import type { Logger } from '../support/logger.ts';
import type { Authenticator } from './auth/authenticator.ts';
import { type App, getTlsSocket, JSON_TYPE, type Reply, type Request } from './http.ts';
import { type DocumentRoutesOptions, documentRoutes } from './routes/documents.ts';
import { type MetricRoutesOptions, metricRoutes } from './routes/metrics.ts';
import { type ProbeRoutesOptions, probeRoutes } from './routes/probes.ts';
import { FORMATS, MAX_SEGMENT_LENGTH } from './schemas.ts';
import { isExpected, StatusError, toStatus } from './status.ts';
import { MAX_HEADER_BYTES, type Transport } from './transport.ts';

export interface AppOptions extends ProbeRoutesOptions, DocumentRoutesOptions, MetricRoutesOptions {
  transport: Transport;
  authenticator: Authenticator;
  logger: Logger;
}

const JSON_HEADERS = { 'content-type': JSON_TYPE, 'x-content-type-options': 'nosniff' };

function noSuchPath(): StatusError {
  return new StatusError(404, 'the server could not find the requested resource; /apis lists what it serves');
}

/** Only the path can fail validation, because any text is a valid query parameter. */
function toPathError([error]: (FastifySchemaValidationError & { data?: unknown })[]): StatusError {
  if (error?.keyword === 'maxLength') {
    return new StatusError(400, `a part of the path is over ${MAX_SEGMENT_LENGTH} characters long; shorten it`);
  }
  if (error?.keyword !== 'format') return noSuchPath();
  return new StatusError(400, `"${String(error.data)}" is no namespace name; use lowercase letters, digits and "-"`);
}

/** The first of a repeated parameter counts, as in the API server. */
function parseQuery(text: string): Record<string, string> {
  return text ? Object.fromEntries([...new URLSearchParams(text)].reverse()) : {};
}

export function buildApp(options: AppOptions): App {
  const { transport, authenticator, logger } = options;

  async function authenticate(request: Request): Promise<void> {
    const { raw } = request;
    const socket = getTlsSocket(raw);
    if (!socket) throw new StatusError(400, 'the connection has closed');
    const credentials = { socket, rawHeaders: raw.rawHeaders, authorization: raw.headers.authorization };
    request.caller = await authenticator.authenticate(credentials);
    transport.limiter.markAuthenticated(socket, request.caller.proxied);
  }

  function handleError(error: unknown, _request: Request, reply: Reply): void {
    if (!isExpected(error)) logger.error({ err: error }, 'a request failed unexpectedly');
    const status = toStatus(error);
    void reply.code(status.code).headers(JSON_HEADERS).serializer(JSON.stringify).send(status);
  }

  // A URL that the router cannot decode runs no hooks, and a 401 must still come before its 400.
  function handleBadUrl(_error: FastifyError, request: Request, reply: Reply): void {
    authenticate(request).then(
      () => handleError(new StatusError(400, 'the path is not a valid URL; write "%" as %25'), request, reply),
      (error: unknown) => handleError(error, request, reply),
    );
  }

  const app = Fastify({
    ...transport.serverOptions(),
    // The schemas limit a parameter's length, so that the caller is authenticated before it is refused.
    routerOptions: {
      compile: true,
      ignoreTrailingSlash: true,
      maxParamLength: MAX_HEADER_BYTES,
      querystringParser: parseQuery,
    },
    ajv: { customOptions: { formats: FORMATS, verbose: true } },
    schemaErrorFormatter: toPathError,
    frameworkErrors: handleBadUrl,
  });
  transport.attach(app);
  app.setErrorHandler(handleError);
  app.addHook('onRequest', ({ method }, _reply, done) => {
    const isRead = method === 'GET' || method === 'HEAD';
    done(isRead ? undefined : new StatusError(405, `metrics cannot be changed with ${method}; use GET`));
  });
  // Fastify adds a charset to JSON's content type, and the aggregator compares the type as a whole.
  app.addHook('onSend', (_request, reply, _payload, done) => {
    if (reply.getHeader('content-type') === `${JSON_TYPE}; charset=utf-8`) void reply.headers(JSON_HEADERS);
    done();
  });

  probeRoutes(app, options);
  void app.register(async (authenticated: App) => {
    authenticated.decorateRequest('caller');
    authenticated.addHook('onRequest', authenticate);
    authenticated.setNotFoundHandler(() => {
      throw noSuchPath();
    });
    documentRoutes(authenticated, options);
    for (const group of options.groups) {
      for (const version of group.versions) {
        const prefix = `/apis/${group.name}/${version}`;
        void authenticated.register(async (scope: App) => metricRoutes(scope, group, version, options), { prefix });
      }
    }
  });
  return app;
}
