import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request } from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import type { ControlPlane } from '../control-plane.ts';

export interface Passage {
  method: string;
  url: string;
  /** The API server's, once it has answered. */
  status?: number;
}

export type ApiProxy = Awaited<ReturnType<typeof startApiProxy>>;

export const isWatch = ({ url }: Passage) => url.includes('watch=true');

const THROTTLED = JSON.stringify({ kind: 'Status', code: 429, reason: 'TooManyRequests', message: 'try again later' });

/** Stands between one replica and the API server, to record its requests and to spoil them. */
export async function startApiProxy(plane: ControlPlane) {
  const agent = new Agent({ ca: plane.pki.ca.cert, keepAlive: true });
  const passages: Passage[] = [];
  /** Each open connection, with its latest request. */
  const connections = new Map<Socket, Passage>();
  const silenced = new WeakSet<Socket>();
  let isThrottled: (passage: Passage) => boolean = () => false;

  function forward(incoming: IncomingMessage, outgoing: ServerResponse): void {
    const { method = 'GET', url = '/', headers, socket } = incoming;
    const passage: Passage = { method, url };
    if (!connections.has(socket)) socket.once('close', () => connections.delete(socket));
    connections.set(socket, passage);
    passages.push(passage);
    if (silenced.has(socket)) return;
    if (isThrottled(passage)) return void outgoing.writeHead(429, { 'retry-after': '2' }).end(THROTTLED);
    const fail = () => silenced.has(socket) || socket.destroy();
    const upstream = request(plane.url + url, { method, headers, agent }, (answer) => {
      passage.status = answer.statusCode;
      if (!silenced.has(socket)) outgoing.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
      answer.on('data', (chunk) => silenced.has(socket) || outgoing.write(chunk));
      answer.on('end', () => silenced.has(socket) || outgoing.end()).on('error', fail);
    });
    incoming.pipe(upstream.on('error', fail));
    outgoing.once('close', () => outgoing.writableEnded || upstream.destroy());
  }

  const server = createServer({ ...(await plane.servingCertificate()), keepAliveTimeout: 90_000 }, forward);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const direct = readFileSync(await plane.serviceAccountKubeconfig('tidegauge', 'tidegauge'), 'utf8');
  const chosen = (which: (passage: Passage) => boolean) =>
    [...connections].filter(([, passage]) => which(passage)).map(([socket]) => socket);

  return {
    kubeconfig: plane.directory.write(`proxied-${port}`, direct.replace(plane.url, `https://127.0.0.1:${port}`)),
    passages,
    /** Answers these requests with 429 from now on. */
    throttle: (which: (passage: Passage) => boolean) => void (isThrottled = which),
    /** Ends every watch, as the API server does every few minutes. */
    cutWatches: () => chosen(isWatch).forEach((socket) => socket.destroy()),
    /** These connections stay open, and never carry another byte. New ones work. */
    silence: (which: (passage: Passage) => boolean) => chosen(which).forEach((socket) => silenced.add(socket)),
    close() {
      server.close().closeAllConnections();
      agent.destroy();
    },
  };
}
