import { pino } from 'pino';
import { type Adapter, startAdapter } from '../../app/serve/adapter.ts';
import { readProcessOptions, serveFlags } from '../../app/serve/options.ts';
import type { Command } from '../../cli/command.ts';
import { type Clock, sleep } from '../../support/clock.ts';
import type { Logger } from '../../support/logger.ts';

const SYNC_TIMEOUT_MS = 600_000;

/** Resolves with the exit status: at the signal, or once a cache that everything needs has had its ten minutes. */
export async function supervise(
  adapter: Pick<Adapter, 'missingEssentials'>,
  { clock, signal }: { clock: Clock; signal: AbortSignal },
  logger: Logger,
): Promise<0 | 1> {
  await sleep(clock, SYNC_TIMEOUT_MS, signal);
  const missing = signal.aborted ? [] : adapter.missingEssentials();
  if (missing.length > 0) {
    logger.error(
      { missing },
      "exiting, as these have not synced in ten minutes; check the ServiceAccount's list and watch permissions",
    );
    return 1;
  }
  while (!signal.aborted) await sleep(clock, SYNC_TIMEOUT_MS, signal);
  return 0;
}

export const command: Command = {
  usage: 'serve [flags]',
  description: 'Serves custom.metrics.k8s.io and external.metrics.k8s.io.',
  flags: serveFlags,
  async run(flags, io) {
    const options = readProcessOptions(flags);
    const formatters = { level: (level: string): object => ({ level }) };
    const logger = pino(
      { level: options.logLevel, base: undefined, timestamp: pino.stdTimeFunctions.isoTime, formatters },
      io.stdout,
    );
    const running = new AsyncDisposableStack();
    try {
      const adapter = await startAdapter({ ...options, flags, io, logger }, running);
      logger.info({ securePort: adapter.securePort, metricsPort: adapter.metricsPort }, 'serving');
      return await supervise(adapter, io, logger);
    } finally {
      await running.disposeAsync();
    }
  },
};
