import { EXTERNAL } from './adapter.ts';
import type { ControlPlane } from './control-plane.ts';
import { consistently, eventually } from './eventually.ts';
import { deployment, type HpaOptions, hpa } from './workloads.ts';

/** One test case's namespace, and ways to watch what the real controller does in it. */
export async function scalingCase(plane: ControlPlane, namespace: string) {
  await plane.namespace(namespace);
  const hpaPath = (name: string) => `/apis/autoscaling/v2/namespaces/${namespace}/horizontalpodautoscalers/${name}`;
  const read = (path: string) =>
    plane.raw('GET', path.startsWith('/') ? path : `${EXTERNAL}/namespaces/${namespace}/${path}`);
  const valuesOf = ({ body }: any): string[] => body.items?.map((item: any) => item.value) ?? [];
  return {
    namespace,
    hpaPath,
    /** Through the API server. A bare name is an External metric. */
    read,
    /** A Deployment and its HPA. */
    async autoscale(name: string, replicas: number, options: HpaOptions) {
      await plane.apply(deployment(namespace, name, replicas));
      await plane.apply(hpa(namespace, name, options));
    },
    reaches: (name: string, replicas: number) =>
      eventually(`${namespace}/${name} to have ${replicas} replicas`, async () => {
        const found = await plane.replicas(namespace, name);
        if (found !== replicas) throw new Error(`${found} replicas`);
        return true;
      }),
    stays: (name: string, replicas: number, forMs?: number) =>
      consistently(
        `${namespace}/${name} has ${replicas} replicas`,
        async () => (await plane.replicas(namespace, name)) === replicas,
        forMs,
      ).then(() => true),
    serves: (path: string, ...values: string[]) =>
      eventually(`${path} to be ${values}`, async () => {
        const answer = await read(path);
        if (valuesOf(answer).sort().join() !== values.join()) throw new Error(JSON.stringify(answer.body));
        return answer.body;
      }),
    fails: (path: string, pattern: RegExp) =>
      eventually(`${path} to fail with ${pattern}`, async () => {
        const answer = await read(path);
        if (answer.status === 200 || !pattern.test(answer.body.message)) throw new Error(JSON.stringify(answer.body));
        return answer;
      }),
    /** Waits for a message in what `kubectl describe hpa` shows. */
    describes: (name: string, pattern: RegExp) =>
      eventually(`${namespace}/${name} to say ${pattern}`, async () => {
        const messages = (await plane.get(hpaPath(name))).status.conditions.map(({ message }: any) => message);
        if (!messages.some((message: string) => pattern.test(message))) throw new Error(messages.join(' | '));
        return true;
      }),
    hasEvent: (name: string, pattern: RegExp) =>
      eventually(`an Event like ${pattern} on ${namespace}/${name}`, async () => {
        const events = (await plane.events(namespace, name)).filter((event: any) =>
          /tidegauge/.test(event.reportingController ?? event.reportingComponent),
        );
        return events.find((event: any) => pattern.test(event.note ?? event.message));
      }),
  };
}
