import type { LogFields } from '../../src/support/logger.ts';

/** A Logger that keeps what it is told. */
export function recordingLogger() {
  const entries: ({ level: string; msg: string } & Record<string, any>)[] = [];
  const at = (level: string) => (fields: LogFields, msg: string) => void entries.push({ ...fields, level, msg });
  return {
    debug: at('debug'),
    info: at('info'),
    warn: at('warn'),
    error: at('error'),
    entries,
    said: (msg: string) => entries.filter((entry) => entry.msg === msg),
  };
}
