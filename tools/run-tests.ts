// tap's own runner puts its loaders into every process that a test starts, the adapter under test among them.
// They slow it and distort its memory, so each tap file runs here as a plain Node program.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import pLimit from 'p-limit';

/** End-to-end tests spend much of their time waiting on the HPA controller. */
const JOBS = Number(process.env.TAP_JOBS) || 3;
const TIMEOUT_SECONDS = 600;

interface Tally {
  passed: number;
  failed: number;
}

async function runFile(file: string): Promise<Tally> {
  const startedAt = performance.now();
  const env = { TAP_TIMEOUT: `${TIMEOUT_SECONDS}`, ...process.env };
  const child = spawn(process.execPath, [file], {
    env,
    stdio: ['ignore', 'pipe', 'pipe'],
    timeout: (TIMEOUT_SECONDS + 30) * 1000,
    killSignal: 'SIGKILL',
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => (output += text));
  const [status] = await once(child, 'close');
  const counts = /^# \{ total: .*\}$/m.exec(output)?.[0] ?? '';
  const count = (name: string) => Number(new RegExp(`${name}: (\\d+)`).exec(counts)?.[1] ?? 0);
  const passed = count('pass');
  // A file that asserts nothing, or skips something, has not passed.
  const failed = count('total') - passed || Number(status !== 0 || passed === 0);
  const seconds = ((performance.now() - startedAt) / 1000).toFixed(1);
  console.log(`${failed ? 'FAIL' : 'ok  '} ${file} (${passed} assertions, ${seconds} s)`);
  if (failed) console.log(output.replace(/^\s*ok \d+ .*\n/gm, ''));
  return { passed, failed };
}

/** Prints a line for each file, and the output of those that fail. Says whether all passed. */
export async function runTests(files: readonly string[]): Promise<boolean> {
  const tallies = await pLimit(JOBS).map(files, runFile);
  const [passed, failed] = (['passed', 'failed'] as const).map((key) =>
    tallies.reduce((sum, tally) => sum + tally[key], 0),
  );
  console.log(`\n${passed} passed, ${failed} failed`);
  return failed === 0 && passed > 0;
}
