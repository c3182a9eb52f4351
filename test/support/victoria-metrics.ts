import { debianProgram, VICTORIA_METRICS } from '../../tools/debian-package.ts';
import { freePort, scratchDirectory, startProcess } from './processes.ts';

/** A real single-node VictoriaMetrics with its default settings, apart from `flags`. */
export async function startVictoriaMetrics(flags: string[] = []) {
  const directory = scratchDirectory('victoria-metrics');
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}`;
  const server = startProcess(debianProgram(VICTORIA_METRICS), [
    `-storageDataPath=${directory.path}`,
    `-httpListenAddr=${address}`,
    '-memory.allowedBytes=128MB',
    ...flags,
  ]);
  await server.until('VictoriaMetrics to be ready', async () => (await fetch(`${url}/health`)).ok);
  let writes = 0;
  return {
    url,
    /** Takes lines of the text format, each with its time in milliseconds. Resolves once queries see them. */
    async write(lines: string[]) {
      const marker = `written{n="${++writes}"}`;
      const body = [...lines, `${marker} 1 ${Date.now() - 60_000}`].join('\n');
      await fetch(`${url}/api/v1/import/prometheus`, { method: 'POST', body });
      await server.until('the samples', async () => {
        await fetch(`${url}/internal/force_flush`);
        const answer = await fetch(`${url}/api/v1/query?${new URLSearchParams({ query: marker, nocache: '1' })}`);
        return ((await answer.json()) as any).data.result.length;
      });
    },
    async stop() {
      await server.stop();
      directory.remove();
    },
  };
}
