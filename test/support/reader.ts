import { connect } from 'node:http2';
import { setTimeout as delay } from 'node:timers/promises';
import type { ControlPlane } from './control-plane.ts';

export interface Read {
  status: number;
  body: string;
  ms: number;
}

export type Reader = ReturnType<typeof openReader>;

const CONTROLLER = {
  'x-remote-user': 'system:serviceaccount:kube-system:horizontal-pod-autoscaler',
  'x-remote-group': ['system:serviceaccounts', 'system:serviceaccounts:kube-system', 'system:authenticated'],
  accept: 'application/vnd.kubernetes.protobuf, */*',
};

/** One mutual-TLS HTTP/2 connection, used as the API server's proxy uses it for the HPA controller. */
export function openReader({ pki }: ControlPlane, port: number) {
  const session = connect(`https://127.0.0.1:${port}`, { ca: pki.ca.cert, ...pki.frontProxy });
  session.on('error', () => {});
  return {
    /** A read that gets no answer has the status 0. */
    read: (path: string) =>
      new Promise<Read>((resolve) => {
        const startedAt = performance.now();
        let [status, body] = [0, ''];
        const stream = session.request({ ':path': path, ...CONTROLLER }).setEncoding('utf8');
        stream.on('response', (headers) => (status = Number(headers[':status'])));
        stream.on('data', (chunk) => (body += chunk));
        stream.on('error', (error) => ([status, body] = [0, error.message]));
        stream.on('close', () => resolve({ status, body, ms: performance.now() - startedAt }));
      }),
    close: () => session.destroy(),
  };
}

/** Makes each read at its time, in milliseconds from now, whether or not earlier ones have been answered. */
export async function readOnSchedule(schedule: { at: number; run(): Promise<unknown> }[]): Promise<void> {
  const start = performance.now();
  const running: Promise<unknown>[] = [];
  for (const { at, run } of schedule.toSorted((a, b) => a.at - b.at)) {
    const wait = start + at - performance.now();
    if (wait >= 1) await delay(wait);
    running.push(run());
  }
  await Promise.all(running);
}

/** Reads the paths in turn as fast as they are answered, and gives the number of reads. */
export async function saturate(reader: Reader, paths: string[], forMs: number, streams = 32): Promise<number> {
  const end = performance.now() + forMs;
  let count = 0;
  async function work(): Promise<void> {
    while (performance.now() < end) {
      const { status, body } = await reader.read(paths[count++ % paths.length]);
      if (status !== 200) throw new Error(`a read failed with ${status}: ${body}`);
    }
  }
  await Promise.all(Array.from({ length: streams }, work));
  return count;
}
