import { PassThrough, Readable } from 'node:stream';
import { run } from '../../src/cli/run.ts';
import { systemClock } from '../../src/support/clock.ts';

export interface CommandOptions {
  env?: Record<string, string>;
  input?: string | Buffer;
  /** Makes both outputs terminals. */
  isTTY?: boolean;
}

/** Starts a `tidegauge` command in this process. */
export function startCommand(args: string[], { env = {}, input = '', isTTY }: CommandOptions = {}) {
  const text = { stdout: '', stderr: '' };
  const output = (name: keyof typeof text) =>
    Object.assign(new PassThrough({ encoding: 'utf8' }), { isTTY }).on('data', (chunk) => (text[name] += chunk));
  const interruption = new AbortController();
  const io = { stdout: output('stdout'), stderr: output('stderr'), env, clock: systemClock };
  const finished = run(args, { ...io, stdin: Readable.from([Buffer.from(input)]), signal: interruption.signal })
    .then((code) => new Promise<number>((resolve) => setImmediate(resolve, code)))
    .then((code) => ({ code, ...text }));
  return { text, finished, interrupt: () => interruption.abort() };
}

export const runCommand = (args: string[], options?: CommandOptions) => startCommand(args, options).finished;

/** Runs it with `-o json`, and rejects unless it succeeds. */
export async function commandJson(args: string[], options?: CommandOptions): Promise<any> {
  const { code, stdout, stderr } = await runCommand([...args, '-o', 'json'], options);
  if (code !== 0) throw new Error(`exit status ${code}: ${stderr}`);
  return JSON.parse(stdout);
}
