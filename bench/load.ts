import { cpuSeconds } from '../test/support/process-usage.ts';
import { type Reader, readOnSchedule } from '../test/support/reader.ts';
import { ageOf, PERIOD_MS, pathOf, type Stage } from './stage.ts';

interface Server {
  pid: number;
  reader: Reader;
}

export interface LoadOptions {
  count: number;
  /** Reads in this time are made, and not measured. */
  warmUpMs: number;
  /** The gap before each metric's next read. */
  gapMs?(this: void): number;
}

const MEASURED_MS = 60_000;

/** Reads every metric from each server on one schedule, and measures a minute of it. */
export async function runLoad(
  stage: Stage,
  servers: Server[],
  { count, warmUpMs, gapMs = () => PERIOD_MS }: LoadOptions,
) {
  const results = servers.map(() => ({ latencies: [] as number[], ages: [] as number[], failed: 0, cpuSeconds: 0 }));
  let prometheusRequests = 0;
  const mark = async (sign: number) => {
    servers.forEach(({ pid }, which) => (results[which].cpuSeconds += sign * cpuSeconds(pid)));
    const requests = await stage.prometheusRequests();
    prometheusRequests += sign * requests;
  };
  async function read(which: number, index: number, isMeasured: boolean) {
    const { status, body, ms } = await servers[which].reader.read(pathOf(index));
    if (status !== 200 && results[which].failed++ === 0) console.log(`  the first failed read: ${status} ${body}`);
    if (status !== 200 || !isMeasured) return;
    results[which].latencies.push(ms);
    const { items } = JSON.parse(body);
    if (items.length !== 1) throw new Error(`a read gave ${items.length} items: ${body}`);
    results[which].ages.push(ageOf(items[0].value));
  }
  const schedule = [
    { at: warmUpMs, run: () => mark(-1) },
    { at: warmUpMs + MEASURED_MS, run: () => mark(1) },
  ];
  const spacing = PERIOD_MS / count;
  for (let index = 0; index < count; index++) {
    for (let at = index * spacing; at < warmUpMs + MEASURED_MS; at += gapMs()) {
      const isMeasured = at >= warmUpMs;
      // The servers take turns, so that neither waits for the other's answer.
      for (const which of servers.keys())
        schedule.push({ at: at + (which * spacing) / servers.length, run: () => read(which, index, isMeasured) });
    }
  }
  await readOnSchedule(schedule);
  return { results, prometheusRequests };
}
