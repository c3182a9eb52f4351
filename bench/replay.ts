// Times `tidegauge replay` over a week of 15 s samples, from reading the CSV file to printing the chart.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const ROOT = join(import.meta.dirname, '..');
const STEPS = (7 * 86_400) / 15;
const RUNS = 5;

function week(): string {
  const rows = Array.from({ length: STEPS }, (_, step) => {
    const daily = 700 + 500 * Math.sin((2 * Math.PI * step) / (STEPS / 7));
    const noise = 1 + 0.2 * Math.sin(step * step);
    return `${new Date(Date.UTC(2026, 2, 2) + step * 15_000).toISOString()},${(daily * noise).toFixed(2)}\n`;
  });
  return `time,orders_waiting\n${rows.join('')}`;
}

function medianSeconds(args: string[]): string {
  const times = Array.from({ length: RUNS }, () => {
    const start = performance.now();
    execFileSync(process.execPath, [join(ROOT, 'src/cli/main.ts'), 'replay', ...args]);
    return (performance.now() - start) / 1000;
  });
  return (times.sort((a, b) => a - b)[Math.floor(RUNS / 2)] ?? 0).toFixed(2);
}

const directory = mkdtempSync(join(tmpdir(), 'tidegauge-bench-'));
try {
  writeFileSync(join(directory, 'week.csv'), week());
  const base = ['-f', join(ROOT, 'examples/replay/worker.yaml'), '--csv', join(directory, 'week.csv')];
  const variants = ['--legacy', '--set=target=40', '--set=smoothing=avg 5m', '--html', join(directory, 'week.html')];
  console.log(`A week at 15 s (${STEPS} samples), whole process, median of ${RUNS}:`);
  console.log(`  one autoscaler              ${medianSeconds(base)} s`);
  console.log(`  three variants and a page   ${medianSeconds([...base, ...variants])} s`);
} finally {
  rmSync(directory, { recursive: true });
}
