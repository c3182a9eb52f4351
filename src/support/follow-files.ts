import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { type Cancel, type Clock, every } from './clock.ts';
import { errorMessage } from './errors.ts';
import type { Logger } from './logger.ts';

export const FILE_POLL_MS = 2000;

/**
 * Hands `load` the files' texts now, and again whenever they differ. The first failure is thrown; later ones are
 * logged, so that the last good contents stay in use. It polls, because file watchers miss a volume's symlink swap.
 */
export function followFiles(
  paths: readonly string[],
  { clock, logger }: { clock: Clock; logger: Logger },
  load: (texts: string[]) => void,
  decode: (bytes: Buffer) => string = String,
): Cancel {
  let seen = paths.map((path) => decode(readFileSync(path)));
  let reported: string | undefined;
  let stopped = false;
  load(seen);

  async function poll(): Promise<void> {
    try {
      const texts = await Promise.all(paths.map((path) => readFile(path).then(decode)));
      reported = undefined;
      if (stopped || texts.every((text, index) => text === seen[index])) return;
      seen = texts;
      load(texts);
      logger.info({ paths }, 'reloaded');
    } catch (error) {
      if (reported === errorMessage(error)) return;
      reported = errorMessage(error);
      logger.warn({ paths, error: reported }, 'cannot reload; the last good contents stay in use');
    }
  }

  const cancel = every(clock, FILE_POLL_MS, () => void poll());
  return () => {
    stopped = true;
    cancel();
  };
}
