import { createClient } from '@redis/client';
import { type ProgramGroup, programs } from '../../../tools/programs.ts';
import { freePort, scratchDirectory } from '../processes.ts';
import { VALKEY } from './programs.ts';
import { type Scope, startServer } from './server.ts';

export type Valkey = Awaited<ReturnType<typeof startValkey>>;

interface ValkeyOptions {
  /** Lines of its configuration file. */
  config?: string[];
  /** Files beside it. */
  files?: Record<string, string>;
  password?: string;
  sentinel?: boolean;
  /** A version of Redis to run instead. */
  program?: ProgramGroup;
}

export async function startValkey(
  t: Scope,
  { config = [], files = {}, password, sentinel, program = VALKEY }: ValkeyOptions = {},
) {
  const [binary = ''] = Object.values(await programs(program));
  const directory = scratchDirectory('valkey');
  const port = await freePort();
  const lines = [`port ${port}`, 'bind 127.0.0.1', ...(password ? [`requirepass ${password}`] : []), ...config];
  for (const [name, content] of Object.entries(files)) directory.write(name, content);
  const args = [directory.write('valkey.conf', lines.join('\n')), ...(sentinel ? ['--sentinel'] : [])];

  /** Runs commands through node-redis, which shares no code with the collector, and resolves with the last reply. */
  async function run(...commands: (string | string[])[]): Promise<any> {
    const socket = { host: '127.0.0.1', port, reconnectStrategy: false as const };
    const client = createClient({ socket, password, RESP: 2, commandOptions: { timeout: 60_000 } }).on(
      'error',
      () => {},
    );
    await client.connect();
    const words = commands.map((command) => (typeof command === 'string' ? command.split(' ') : command));
    const replies = await Promise.all(words.map((command) => client.sendCommand(command))).finally(() =>
      client.destroy(),
    );
    return replies.at(-1);
  }

  const server = await startServer(t, binary, args, {
    cwd: directory.path,
    ready: () => run('PING'),
  });
  return { ...server, port, url: `redis://127.0.0.1:${port}`, run };
}
