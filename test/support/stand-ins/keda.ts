import { setTimeout as delay } from 'node:timers/promises';
import { EXTERNAL } from '../adapter.ts';
import type { KeyPair } from '../certificates.ts';
import { listen } from '../services.ts';

export const SCALED_OBJECT_LABEL = 'scaledobject.keda.sh/name';

/** Gives a trigger's value, or throws as a failing scaler does. */
type Trigger = () => number | Promise<number>;

/** A trigger whose source hangs, so that its fallback comes late. */
export const answerAfter = (ms: number, value: number) => () => delay(ms, value, { ref: false });

/**
 * Stands in for the metrics server of KEDA 2.20, as its source has it: discovery lists only a placeholder, the selector
 * must name a ScaledObject, and every failure is a 500. `triggers` is keyed by "<ScaledObject>/<metric>". KEDA has
 * only the external API; with more `apis`, this passes for an adapter that has both.
 */
export async function startKeda(t: Parameters<typeof listen>[0], tls: KeyPair, apis = ['external']) {
  const triggers = new Map<string, Trigger>();

  async function read(metricName: string, selector: string): Promise<object> {
    const pairs = selector ? selector.split(',').map((requirement) => requirement.split('=')) : [];
    const odd = pairs.find((pair) => pair.length !== 2);
    if (odd) throw new Error(`invalid selector: [${odd.join(' ')}]`);
    const negated = pairs.find(([key]) => key.endsWith('!'));
    if (negated)
      throw new Error(`<nil>: Invalid value: "${negated[0]}": name part must consist of alphanumeric characters`);
    const scaledObject = Object.fromEntries(pairs)[SCALED_OBJECT_LABEL];
    if (!scaledObject) throw new Error('scaledObject name is not specified');
    const failure = (why: string) =>
      new Error(`rpc error: code = Unknown desc = error when getting metric values ${why}`);
    const trigger = triggers.get(`${scaledObject}/${metricName}`);
    if (!trigger) throw failure(`no matching metrics found for ${metricName}`);
    try {
      const value = String(await trigger());
      const items = [{ metricName, metricLabels: null, timestamp: new Date().toISOString(), value }];
      return { kind: 'ExternalMetricValueList', apiVersion: 'external.metrics.k8s.io/v1beta1', items };
    } catch {
      throw failure(`metric:${metricName} encountered error`);
    }
  }

  const server = await listen(
    t,
    async ({ url }, response) => {
      const send = (code: number, body: object) =>
        response.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify(body));
      const fail = (code: number, message: string) =>
        send(code, { kind: 'Status', apiVersion: 'v1', status: 'Failure', code, message });
      const { pathname, searchParams } = new URL(url, 'https://127.0.0.1');
      if (apis.some((api) => pathname === `/apis/${api}.metrics.k8s.io/v1beta1`)) {
        const resources = [
          { name: 'externalmetrics', namespaced: true, kind: 'ExternalMetricValueList', verbs: ['get'] },
        ];
        return send(200, { kind: 'APIResourceList', apiVersion: 'v1', groupVersion: pathname.slice(6), resources });
      }
      if (!pathname.startsWith(`${EXTERNAL}/namespaces/`))
        return fail(404, 'the server could not find the requested resource');
      return read(pathname.split('/').at(-1) ?? '', searchParams.get('labelSelector') ?? '').then(
        (list) => send(200, list),
        (error) => fail(500, error.message),
      );
    },
    { tls },
  );
  /** How often a metric has been asked for. */
  const count = (metric: string) =>
    server.requests.filter(({ url }) => url.split('?')[0].endsWith(`/${metric}`)).length;
  return { ...server, triggers, count };
}
