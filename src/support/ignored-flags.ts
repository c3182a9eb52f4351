import type { Flag, Flags } from './flags.ts';
import type { Logger } from './logger.ts';

/**
 * Another adapter's flags, accepted so that its Deployment starts unedited. `why` says what happens here instead.
 * A name that ends in "=" takes a value; any other is a switch.
 */
export function ignoredFlags(why: string, ...names: string[]): Flag[] {
  return names.map((name) => ({
    name: name.replace(/=$/, ''),
    ...(name.endsWith('=') && { value: 'VALUE' }),
    help: why,
    hidden: true,
  }));
}

/** Logs one line for each ignored flag that was given. Values stay out of the log, because one may be a credential. */
export function logIgnoredFlags(ignored: readonly Flag[], flags: Flags, logger: Logger): void {
  for (const { name, help } of ignored) {
    if (flags.has(name)) logger.warn({ flag: `--${name}` }, `--${name} has no meaning here: ${help}`);
  }
}
