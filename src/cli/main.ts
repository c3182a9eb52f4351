import { systemClock } from '../support/clock.ts';
import { restartLean } from './lean-process.ts';
import { run, splitCommand } from './run.ts';

const [, program, ...args] = process.argv;
if (splitCommand(args, { env: process.env, program })[0] === 'serve') restartLean(process);

const interruption = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => interruption.abort());

// A reader such as `head` may close the pipe early.
process.stdout.on('error', () => interruption.abort());

const { stdin, stdout, stderr, env } = process;
const io = { stdin, stdout, stderr, env, clock: systemClock, signal: interruption.signal };
process.exitCode = await run(args, io, program);
