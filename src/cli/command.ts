import type { Readable, Writable } from 'node:stream';
import type { Clock } from '../support/clock.ts';
import type { Environment } from '../support/environment.ts';
import type { Flag, Flags } from '../support/flags.ts';

/** The process, as a command sees it. */
export interface Io {
  stdin: Readable;
  stdout: Writable & { isTTY?: boolean; columns?: number };
  stderr: Writable & { isTTY?: boolean };
  env: Environment;
  clock: Clock;
  /** Aborts on SIGINT or SIGTERM. */
  signal: AbortSignal;
}

export interface Command {
  /** What follows "tidegauge": "explain NAME [flags]". */
  usage: string;
  description: string;
  flags: readonly Flag[];
  /** 0 for success, 1 for a finding or a failure. Bad usage is a UsageError. */
  run(flags: Flags, io: Io): Promise<0 | 1>;
}

export function helpText({ usage, description, flags }: Command): string {
  const rows = flags
    .filter((flag) => !flag.hidden)
    .map(({ name, short, value, help, default: fallback }) => {
      const spelling = `${short ? `-${short}, ` : ''}--${name}${value ? `=${value}` : ''}`;
      return `  ${spelling}\n      ${help}${fallback === undefined ? '' : ` (default ${fallback})`}\n`;
    });
  return `Usage: tidegauge ${usage}\n\n${description}\n\nFlags:\n${rows.join('')}`;
}
