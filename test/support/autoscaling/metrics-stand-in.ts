import { once } from 'node:events';
import { createSecureServer } from 'node:http2';
import type { AddressInfo } from 'node:net';
import type { ControlPlane } from '../control-plane.ts';

export const METRICS_APIS = {
  resource: { group: 'metrics.k8s.io', version: 'v1beta1', name: 'pods', kind: 'PodMetrics' },
  custom: { group: 'custom.metrics.k8s.io', version: 'v1beta2', name: 'pods/load', kind: 'MetricValueList' },
  external: { group: 'external.metrics.k8s.io', version: 'v1beta1', name: 'load', kind: 'ExternalMetricValueList' },
};

/** Gives the body of a read, or undefined for a 500. */
type Answerer = (url: URL, fromController: boolean) => object | undefined | Promise<object | undefined>;

const failure = (code: number) => ({ kind: 'Status', apiVersion: 'v1', status: 'Failure', code, message: 'no data' });

/** Stands in for metrics-server and for other adapters, behind the real API server. */
export async function startMetricsStandIn(
  plane: ControlPlane,
  apis: (typeof METRICS_APIS)[keyof typeof METRICS_APIS][],
  answer: Answerer,
): Promise<void> {
  const certificate = await plane.servingCertificate('stand-in', 'default');
  const server = createSecureServer({ ...certificate, allowHTTP1: true }, async (request, response) => {
    const url = new URL(request.url, 'https://stand-in');
    const send = (status: number, body: object) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    const api = apis.find(({ group, version }) => url.pathname === `/apis/${group}/${version}`);
    if (api) {
      const resources = [{ name: api.name, singularName: '', kind: api.kind, namespaced: true, verbs: ['get'] }];
      const groupVersion = `${api.group}/${api.version}`;
      return send(200, { kind: 'APIResourceList', apiVersion: 'v1', groupVersion, resources });
    }
    if (!url.pathname.includes('/namespaces/')) return send(404, failure(404));
    const body = await answer(url, String(request.headers['x-remote-user']).endsWith('horizontal-pod-autoscaler'));
    return send(body ? 200 : 500, body ?? failure(500));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  plane.onStop(() => void server.close());
  const { port } = server.address() as AddressInfo;
  for (const { group, version } of apis) {
    await plane.registerApiService({ group, version, port, service: 'stand-in', namespace: 'default' });
  }
}
