// Loaded into the adapter with --import. On SIGUSR2 it logs what the process holds, unreferenced timers included.
import { readdirSync } from 'node:fs';
import { queryObjects } from 'node:v8';

const Timeout = setTimeout(() => {}).constructor;
process.report.excludeNetwork = true;

process.on('SIGUSR2', () => {
  const rss = process.memoryUsage.rss() / 2 ** 20;
  // This collects garbage first.
  const timers = queryObjects(Timeout, { format: 'count' });
  const heap = process.memoryUsage().heapUsed / 2 ** 20;
  const handles = process.report.getReport().libuv.length;
  const descriptors = readdirSync('/proc/self/fd').length;
  console.log(JSON.stringify({ msg: 'probe', rss, heap, descriptors, handles, timers }));
});
