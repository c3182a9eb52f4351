import Fastify from 'fastify';
import type { Registry } from 'prom-client';
import { listen } from '../../support/listen.ts';

export interface ListenAddress {
  /** Undefined for every interface. */
  host: string | undefined;
  port: number;
}

const TIMEOUT_MS = 10_000;
const KEEP_ALIVE_MS = 5000;
const MAX_CONNECTIONS = 64;

/** Serves `/metrics` over plain HTTP, and nothing else. */
export async function startMetricsServer(
  registry: Registry,
  { host, port }: ListenAddress,
): Promise<{ port: number; close(): Promise<void> }> {
  const app = Fastify({
    http: { headersTimeout: TIMEOUT_MS },
    requestTimeout: TIMEOUT_MS,
    keepAliveTimeout: KEEP_ALIVE_MS,
    forceCloseConnections: true,
  });
  app.server.maxConnections = MAX_CONNECTIONS;
  // No route takes a body, so none is read into memory.
  app.removeAllContentTypeParsers();
  app.setErrorHandler((_error, _request, reply) => reply.code(500).send());
  app.setNotFoundHandler((_request, reply) => reply.code(404).type('text/plain').send('only /metrics is here\n'));

  let rendering: Promise<string> | undefined;
  app.get('/metrics', (_request, reply) => {
    void reply.type(registry.contentType);
    // Anyone may scrape, so scrapes that overlap share one rendering.
    rendering ??= registry.metrics().finally(() => {
      rendering = undefined;
    });
    return rendering;
  });
  return { port: await listen(app, host, port), close: () => app.close() };
}
