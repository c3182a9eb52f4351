import { once } from 'node:events';
import { connect } from 'node:net';
import { int, text } from './amqp.ts';

/** An AMQP 1.0 data section that holds "x". */
const MESSAGE = '\x00\x53\x75\xa0\x01x';

/** A publisher over RabbitMQ's stream protocol, in the default vhost. */
export async function streamPublisher(port: number, stream: string) {
  const socket = connect(port, '127.0.0.1').on('error', () => {});
  let received = Buffer.alloc(0);
  socket.on('data', (chunk: Buffer) => {
    received = Buffer.concat([received, chunk]);
  });
  function send(key: number, ...fields: Buffer[]): void {
    const frame = Buffer.concat([int(2, key), int(2, 1), ...fields]);
    socket.write(Buffer.concat([int(4, frame.length), frame]));
  }
  async function ask(key: number, ...fields: Buffer[]): Promise<void> {
    send(key, int(4, key), ...fields);
    const success = Buffer.concat([int(2, 0x8000 + key), int(2, 1), int(4, key), int(2, 1)]);
    while (!received.includes(success)) await once(socket, 'data', { signal: AbortSignal.timeout(30_000) });
  }

  await ask(0x11, int(4, 0)); // PeerProperties
  await ask(0x12); // SaslHandshake
  await ask(0x13, text(2, 'PLAIN'), text(4, '\0admin\0admin-secret')); // SaslAuthenticate
  send(0x14, int(4, 1_048_576), int(4, 0)); // Tune
  await ask(0x15, text(2, '/')); // Open
  await ask(0x01, int(1, 0), text(2, ''), text(2, stream)); // DeclarePublisher
  let sent = 0;
  return {
    publish: () => send(0x02, int(1, 0), int(4, 1), int(8, ++sent), text(4, MESSAGE)),
    close: () => void socket.destroy(),
  };
}
