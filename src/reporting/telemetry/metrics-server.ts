import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Registry } from 'prom-client';

export interface ListenAddress {
  /** Undefined for every interface. */
  host: string | undefined;
  port: number;
}

const TIMEOUT_MS = 10_000;
const MAX_CONNECTIONS = 64;

/** Serves `/metrics` over plain HTTP, and nothing else. */
export async function startMetricsServer(
  registry: Registry,
  address: ListenAddress,
): Promise<{ port: number; close(): void }> {
  let rendering: Promise<string> | undefined;
  const server = createServer({ requestTimeout: TIMEOUT_MS, headersTimeout: TIMEOUT_MS }, (request, response) => {
    if (request.url?.split('?')[0] !== '/metrics') {
      response.writeHead(404, { 'content-type': 'text/plain' }).end('only /metrics is here\n');
      return;
    }
    // Scrapes that overlap share one rendering, since anyone may ask.
    rendering ??= registry.metrics().finally(() => {
      rendering = undefined;
    });
    rendering.then(
      (page) => response.writeHead(200, { 'content-type': registry.contentType }).end(page),
      () => response.writeHead(500).end(),
    );
  });
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen(address), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
