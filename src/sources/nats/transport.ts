import type { Socket } from 'node:net';
import type { ConnectionOptions, Transport } from '@nats-io/transport-node';
import type { Server } from '../../collectors/connections/address.ts';
import type { Wire } from '../../collectors/connections/wire.ts';
import { MetricError } from '../../support/errors.ts';
import { isRecord } from '../../support/records.ts';

/** A socket that is ready for the login, and the INFO line that the server began with. */
export interface Link {
  wire: Wire;
  socket: Socket;
  greeting: Buffer;
  encrypted: boolean;
}

const MAX_GREETING_LENGTH = 64 * 1024;

function readGreeting(socket: Socket): Promise<{ greeting: Buffer; info: Record<string, unknown> }> {
  return new Promise((resolve) => {
    let received = Buffer.alloc(0);
    // The wire reports whatever this listener throws as an answer in another protocol.
    const take = (chunk: Buffer): void => {
      received = Buffer.concat([received, chunk]);
      const end = received.indexOf('\r\n');
      if (end < 0 && received.length < MAX_GREETING_LENGTH) return;
      const info: unknown = JSON.parse(/^INFO (.*)$/.exec(received.toString('utf8', 0, end))?.[1] ?? '');
      if (!isRecord(info)) throw new SyntaxError('not a NATS greeting');
      socket.off('data', take).pause();
      resolve({ greeting: received.subarray(0, end + 2), info });
    };
    socket.on('data', take);
  });
}

export async function openLink(wire: Wire, { tls, backend }: Server): Promise<Link> {
  const plain = await wire.dial();
  const { greeting, info } = await readGreeting(plain);
  if (tls && !info.tls_required && !info.tls_available) {
    throw new MetricError('SourceUnreachable', `${backend.name} does not offer TLS`, 'switch it on, or use nats://');
  }
  const encrypted = tls || info.tls_required === true;
  return { wire, socket: encrypted ? await wire.secure(plain) : plain, greeting, encrypted };
}

function readFrames({ wire, socket, greeting }: Link): AsyncIterableIterator<Buffer> {
  async function* frames(): AsyncGenerator<Buffer> {
    yield greeting;
    try {
      yield* socket as AsyncIterable<Buffer>;
    } catch {
      // The wire reports why it ended.
    }
  }
  // The client stops reading early only when it cannot parse a frame. This promise never resolves, because the client
  // would then print the server's bytes into the adapter's log.
  const abandon = (): Promise<never> => new Promise(() => wire.close(wire.garbled()));
  return Object.assign(frames(), { return: abandon });
}

/**
 * Creates a transport for the NATS client over one open link. The client's own transport would dial servers, advertised
 * ones included, without the egress policy or the abort signal. The client has one transport factory for the whole
 * process, so the link is passed in each connection's options.
 */
export function createTransport(): Transport {
  const closed = Promise.withResolvers<void>();
  let link: Link | undefined;
  const end = (): void => void link?.socket.destroy();
  return {
    lang: 'nats.js',
    version: 'tidegauge',
    get isClosed() {
      return link?.socket.destroyed ?? false;
    },
    connect(_server, options: ConnectionOptions & { link?: Link }) {
      link = options.link;
      if (!link || link.socket.destroyed) return Promise.reject(new Error('the link is closed'));
      link.socket.once('close', () => closed.resolve());
      return Promise.resolve();
    },
    [Symbol.asyncIterator]: () => readFrames(link as Link),
    isEncrypted: () => link?.encrypted ?? false,
    send: (frame) => void link?.socket.write(frame),
    close: () => Promise.resolve(end()),
    disconnect: end,
    discard: end,
    closed: () => closed.promise,
  };
}
