import { once } from 'node:events';
import { connect } from 'node:net';

export const int = (bytes: number, value: number) => Buffer.from(value.toString(16).padStart(bytes * 2, '0'), 'hex');
export const text = (bytes: number, value: string) =>
  Buffer.concat([int(bytes, value.length), Buffer.from(value, 'latin1')]);

/** Takes messages over AMQP 0-9-1 and holds them unacknowledged, which the HTTP API cannot do. Returns the way back. */
export async function holdMessages(port: number, vhost: string, queue: string, count: number): Promise<() => void> {
  const socket = connect(port, '127.0.0.1').on('error', () => {});
  function send(channel: number, classId: number, methodId: number, ...fields: Buffer[]): void {
    const payload = Buffer.concat([int(2, classId), int(2, methodId), ...fields]);
    socket.write(Buffer.concat([int(1, 1), int(2, channel), int(4, payload.length), payload, int(1, 0xce)]));
  }
  const answer = () => once(socket, 'data');

  socket.write('AMQP\x00\x00\x09\x01');
  await answer();
  send(0, 10, 11, int(4, 0), text(1, 'PLAIN'), text(4, '\0admin\0admin-secret'), text(1, 'en_US')); // connection.start-ok
  await answer();
  send(0, 10, 31, int(2, 1), int(4, 131_072), int(2, 0)); // connection.tune-ok
  send(0, 10, 40, text(1, vhost), text(1, ''), int(1, 0)); // connection.open
  await answer();
  send(1, 20, 10, text(1, '')); // channel.open
  await answer();
  for (let taken = 0; taken < count; taken++) send(1, 60, 70, int(2, 0), text(1, queue), int(1, 0)); // basic.get
  return () => void socket.destroy();
}
