import { type KubeClient, KubeError, type KubeRequest } from '../../src/kube/client.ts';

export interface OpenStream {
  request: KubeRequest;
  send(line: unknown): void;
  end(): void;
  fail(error: Error): void;
}

/** A KubeClient for faults that a real API server will not produce on cue. Both handlers may throw a KubeError. */
export function scriptedClient(
  answer: (request: KubeRequest) => unknown,
  admitStream: (request: KubeRequest) => void = () => {},
) {
  const requests: KubeRequest[] = [];
  const streams: OpenStream[] = [];
  const client: KubeClient = {
    server: new URL('https://127.0.0.1'),
    namespace: 'default',
    async request<T>(request: KubeRequest) {
      requests.push(request);
      return structuredClone(await answer(request)) as T;
    },
    stream: (request, onLine) =>
      new Promise((end, fail) => {
        admitStream(request);
        request.signal?.addEventListener('abort', () => fail(new KubeError(0, 'Cancelled', 'cancelled')));
        const send = (line: unknown) => {
          try {
            onLine(line);
          } catch (error) {
            fail(error);
          }
        };
        streams.push({ request, send, end, fail });
        (request as { onOpen?(): void }).onOpen?.();
      }),
    bearerToken: async () => undefined,
    close() {},
  };
  return { client, requests, streams };
}

export function refuse(code: number, retryAfterMs?: number): never {
  throw new KubeError(code, 'Refused', `answered ${code}`, retryAfterMs);
}

/** A Leadership that a test hands over with `set`. */
export function switchedLeadership(leading = true) {
  const listeners = new Set<() => void>();
  return {
    isLeader: () => leading,
    hasOtherLeader: () => !leading,
    subscribe(listener: () => void) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    set(value: boolean) {
      leading = value;
      for (const listener of listeners) listener();
    },
  };
}
