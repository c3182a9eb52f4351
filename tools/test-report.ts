import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { Parser, type Result } from 'tap-parser';

export interface Totals {
  passed: number;
  failed: number;
}

/** Reads the output of tap's runner. Prints a line for each file, and the failures of those that fail. */
export async function report(tapOutput: Readable): Promise<Totals> {
  const totals = { passed: 0, failed: 0 };
  let file = { passed: 0, failed: 0, lines: [] as string[] };
  const parser = new Parser();
  parser.on('line', (line: string) => {
    if (!/^\s*ok \d+/.test(line)) file.lines.push(line);
  });
  parser.on('child', function count(subtest: Parser) {
    subtest.on('child', count);
    subtest.on('assert', ({ ok, skip, todo, closingTestPoint }: Result) => {
      // The line that closes a subtest only sums up the assertions in it.
      if (!closingTestPoint) file[ok && !skip && !todo ? 'passed' : 'failed']++;
    });
  });
  parser.on('assert', ({ ok, name, time }: Result) => {
    // A file that crashes or asserts nothing has no failed assertion of its own.
    const failed = file.failed || Number(!ok || file.passed === 0);
    const seconds = ((time ?? 0) / 1000).toFixed(1);
    console.log(`${failed ? 'FAIL' : 'ok  '} ${name} (${file.passed} assertions, ${seconds} s)`);
    if (failed) console.log(file.lines.join(''));
    totals.passed += file.passed;
    totals.failed += failed;
    file = { passed: 0, failed: 0, lines: [] };
  });
  await pipeline(tapOutput, parser);
  return totals;
}
