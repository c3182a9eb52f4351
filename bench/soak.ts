// Churns autoscalers under a read load, and fails unless what the adapter holds stays flat and no value is wrong.
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { ROOT, startAdapter } from '../test/support/adapter.ts';
import { IMAGE_ENV, IMAGE_FLAGS } from '../test/support/image.ts';
import { cpuSeconds, memoryMiB } from '../test/support/process-usage.ts';
import { openReader } from '../test/support/reader.ts';
import { percentile } from './measure.ts';
import { startChurn } from './soak/churn.ts';
import { setStage } from './stage.ts';

const STEP_MS = 700;
const STEPS_PER_NAMESPACE = 60;
const SAMPLES = 30;
/** How far the median of the last third of the samples may be above that of the middle third. */
const ALLOWED_RISE = { rss: 10, heap: 2, descriptors: 10, handles: 10, timers: 25 };

type Sample = Record<keyof typeof ALLOWED_RISE, number>;

const minutes = Number(parseArgs({ options: { minutes: { type: 'string', default: '30' } } }).values.minutes);
if (!(minutes >= 1 && minutes <= 1440) || process.platform !== 'linux') {
  console.error('the soak needs Linux, and --minutes from 1 to 1440');
  process.exit(2);
}

await using stage = await setStage(0, { hpaSyncPeriod: '15s', controllers: ['garbagecollector'] });
const adapter = await startAdapter(stage.plane, {
  env: IMAGE_ENV,
  entry: [...IMAGE_FLAGS, `--import=${join(import.meta.dirname, 'soak/probe.js')}`, join(ROOT, 'dist/tidegauge.js')],
  args: [
    `--prometheus-server=${stage.prometheus.url}`,
    '--allow-egress=127.0.0.0/8',
    '--autogen-collector=prometheus',
    '--autogen-expiry=20s',
  ],
});
const reader = openReader(stage.plane, adapter.port);
stage.plane.onStop(reader.close);
const churn = await startChurn(stage, reader);
const samples: Sample[] = [];
const row = (cells: unknown[]) => console.log(cells.map((cell) => String(cell).padStart(13)).join(''));
const keys = Object.keys(ALLOWED_RISE) as (keyof Sample)[];

async function takeSample(minute: number): Promise<void> {
  adapter.signal('SIGUSR2');
  const sample: Sample = await adapter.until('a sample', () => adapter.logs('probe')[samples.length]);
  samples.push(sample);
  await adapter.metrics();
  row([minute.toFixed(1), ...keys.map((key) => Number(sample[key].toFixed(1)))]);
}

console.log(`${churn.size} metrics for ${minutes} minutes; rss and heap are in MiB`);
row(['minute', ...keys]);
const start = performance.now();
for (let step = 1; samples.length < SAMPLES; step++) {
  await Promise.all([delay(STEP_MS), step % STEPS_PER_NAMESPACE === 0 ? churn.replaceNamespace() : churn.step()]);
  const minute = (performance.now() - start) / 60_000;
  if (minute >= ((samples.length + 1) * minutes) / SAMPLES) await takeSample(minute);
}
churn.stop();

const medians = (key: keyof Sample) =>
  [1, 2].map((third) => {
    const values = samples.slice((third * SAMPLES) / 3, ((third + 1) * SAMPLES) / 3).map((sample) => sample[key]);
    return Number(percentile(values, 50).toFixed(1));
  });
const problems = [...churn.neverServed, ...Object.values(churn.tallies).flatMap(({ wrong }) => wrong)];
row(['\nmedian of', 'middle third', 'last third', 'allowed rise']);
for (const key of keys) {
  const [middle, last] = medians(key);
  row([key, middle, last, ALLOWED_RISE[key]]);
  if (last - middle > ALLOWED_RISE[key]) problems.push(`${key} rose from ${middle} to ${last}`);
}
row(['\nmetrics', 'reads', 'failed', 'wrong']);
for (const [name, { reads, failed, wrong }] of Object.entries(churn.tallies)) row([name, reads, failed, wrong.length]);
for (const [kind, count] of churn.tallies.healthy.failures) problems.push(`${count} reads failed with ${kind}`);
console.log('\nchurned:', churn.counts);
console.log(`peak RSS ${memoryMiB(adapter.pid, 'VmHWM').toFixed(0)} MiB, CPU ${cpuSeconds(adapter.pid).toFixed(0)} s`);
console.log(problems.length ? `FAILED\n${problems.slice(0, 20).join('\n')}` : 'passed');
process.exitCode = problems.length ? 1 : 0;
