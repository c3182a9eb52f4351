import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { PROMETHEUS, programs } from '../../tools/programs.ts';
import { freePort, scratchDirectory, startProcess } from './processes.ts';

type Labels = Record<string, string>;
/** Text is exported as it is ("NaN", "+Inf"). A function is called at each scrape, which suits counters. */
type Value = number | string | (() => number);

export type Prometheus = Awaited<ReturnType<typeof startPrometheus>>;

function seriesName(name: string, labels: Labels): string {
  const pairs = Object.entries(labels).map(
    ([key, value]) => `${key}="${value.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n')}"`,
  );
  return `${name}{${pairs.sort().join(',')}}`;
}

/** A real Prometheus that scrapes series set in this process. They gain the labels `job` and `instance`. */
export async function startPrometheus({ scrapeInterval = '500ms', flags = [] as string[] } = {}) {
  const { prometheus } = await programs(PROMETHEUS);
  const series = new Map<string, Value>();
  let revision = 0;
  const exporter = createServer((_request, response) => {
    const lines = [...series].map(([name, value]) => `${name} ${typeof value === 'function' ? value() : value}\n`);
    response.setHeader('content-type', 'text/plain; version=0.0.4');
    response.end(`${lines.join('')}exporter_revision ${revision}\n`);
  });
  await once(exporter.listen(0, '127.0.0.1'), 'listening');

  const directory = scratchDirectory('prometheus');
  const targets = [`127.0.0.1:${(exporter.address() as AddressInfo).port}`];
  const config = {
    global: { scrape_interval: scrapeInterval },
    scrape_configs: [{ job_name: 'exporter', honor_labels: true, static_configs: [{ targets }] }],
  };
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}`;
  const args = [
    `--config.file=${directory.write('prometheus.yml', JSON.stringify(config))}`,
    `--storage.tsdb.path=${join(directory.path, 'data')}`,
    `--web.listen-address=${address}`,
    ...flags,
  ];
  let server = startProcess(prometheus, args);

  async function query(promql: string): Promise<{ metric: Labels; value: [number, string] }[]> {
    const response = await fetch(`${url}/api/v1/query`, {
      method: 'POST',
      body: new URLSearchParams({ query: promql }),
    });
    const body: any = await response.json();
    if (body.status !== 'success') throw new Error(body.error);
    return body.data.result;
  }

  /** Resolves once queries see every change made so far. */
  async function scraped(): Promise<void> {
    const wanted = ++revision;
    await server.until('a scrape', async () => (await query(`exporter_revision >= ${wanted}`)).length);
  }

  async function stop(): Promise<void> {
    await server.stop();
    exporter.close().closeAllConnections();
    directory.remove();
  }

  await server
    .until('Prometheus to be ready', async () => (await query('vector(1)')).length)
    .catch(async (error) => {
      await stop();
      throw error;
    });
  return {
    url,
    set: (name: string, labels: Labels, value: Value) => void series.set(seriesName(name, labels), value),
    /** Without labels, every series of that name. */
    remove(name: string, labels?: Labels) {
      const prefix = labels ? seriesName(name, labels) : `${name}{`;
      for (const key of series.keys()) if (key.startsWith(prefix)) series.delete(key);
    },
    scraped,
    query,
    log: () => server.log(),
    /** SIGSTOP makes it hang, and SIGCONT ends that. */
    signal: (name: NodeJS.Signals) => server.signal(name),
    kill: () => server.stop(),
    /** On the same port, with the same data. */
    async restart() {
      await server.stop();
      server = startProcess(prometheus, args);
      await scraped();
    },
    stop,
  };
}
