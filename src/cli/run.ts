import manifest from '../../package.json' with { type: 'json' };
import { messageOf } from '../support/errors.ts';
import { didYouMean } from '../support/nearest.ts';
import { type Command, helpText, type Io } from './command.ts';
import { Flags, UsageError } from './flags.ts';
import { harmless } from './terminal/text.ts';

interface Entry {
  summary: string;
  // Loaded on demand, so that the server's memory holds none of the other commands.
  load(): Promise<{ command: Command }>;
}

const COMMANDS = new Map<string, Entry>([
  ['serve', { summary: 'run the metrics API server', load: () => import('./serve/command.ts') }],
  ['check', { summary: 'validate autoscalers and definitions', load: () => import('./check/command.ts') }],
  ['explain', { summary: 'say why an autoscaler is at its size', load: () => import('./explain/command.ts') }],
  ['replay', { summary: 'run an autoscaler over past load', load: () => import('./replay/command.ts') }],
  ['doctor', { summary: "check a cluster's installation", load: () => import('./doctor/command.ts') }],
]);

const HELP = { name: 'help', short: 'h', help: 'show this text' };

function overview(): string {
  const rows = [...COMMANDS].map(([name, { summary }]) => `  ${name.padEnd(9)}${summary}\n`);
  return `Usage: tidegauge COMMAND [flags]\n\n${rows.join('')}\nRun "tidegauge COMMAND --help" for a command's flags.\n`;
}

/** kubectl's users put flags before the command. Another adapter's Deployment gives none, and expects its own port. */
function afterFlags(args: string[]): [string, string[]] {
  const at = args.findIndex(
    (word, index) => COMMANDS.has(word) && !['-n', '--namespace', '--context'].includes(args[index - 1] ?? ''),
  );
  return at < 0 ? ['serve', ['--secure-port=443', ...args]] : [args[at] ?? '', args.toSpliced(at, 1)];
}

/** A command line's command, and that command's arguments. */
export function splitCommand([first = '', ...rest]: readonly string[]): [string, string[]] {
  if (['--version', '--help', '-h'].includes(first)) return [first.replace(/^-+/, ''), rest];
  return first.startsWith('-') ? afterFlags([first, ...rest]) : [first.toLowerCase(), rest];
}

async function dispatch(line: readonly string[], io: Io): Promise<number> {
  const [name, args] = splitCommand(line);
  if (name === 'version') {
    io.stdout.write(`${manifest.version}\n`);
    return 0;
  }
  if (['', 'h', 'help'].includes(name)) {
    (name === '' ? io.stderr : io.stdout).write(overview());
    return name === '' ? 2 : 0;
  }
  const entry = COMMANDS.get(name);
  if (!entry) throw new UsageError(`unknown command "${name}"; ${didYouMean(name, COMMANDS.keys())}`);
  const { command } = await entry.load();
  const flags = new Flags([...command.flags, HELP], args);
  if (!flags.has('help')) return command.run(flags, io);
  io.stdout.write(helpText(command));
  return 0;
}

/** Runs a command line and returns its exit status. */
export async function run(args: readonly string[], io: Io): Promise<number> {
  try {
    return await dispatch(args, io);
  } catch (error) {
    io.stderr.write(`tidegauge: ${messageOf(error).split('\n').map(harmless).join('\n')}\n`);
    return error instanceof UsageError ? 2 : 1;
  }
}
