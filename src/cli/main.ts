import { systemClock } from '../support/clock.ts';
import { run } from './run.ts';

const [, program, ...args] = process.argv;

const interruption = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => interruption.abort());

// A reader such as `head` may close the pipe early.
process.stdout.on('error', () => interruption.abort());

const { stdin, stdout, stderr, env } = process;
const io = { stdin, stdout, stderr, env, clock: systemClock, signal: interruption.signal };
process.exitCode = await run(args, io, program);
