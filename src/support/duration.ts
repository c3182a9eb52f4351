export const MINUTE_MS = 60_000;
export const DAY_MS = 86_400_000;

const UNIT_MS = new Map([
  ['ns', 1e-6],
  ['us', 1e-3],
  ['µs', 1e-3],
  ['μs', 1e-3],
  ['ms', 1],
  ['s', 1000],
  ['m', 60_000],
  ['h', 3_600_000],
]);
const PART = /(\d+(?:\.\d*)?|\.\d+)\s*(ns|us|µs|μs|ms|s|m|h)\s*/y;
const MAX_TEXT_LENGTH = 64;

export const DURATION_FIX = 'write a duration such as 90s, 5m or 1h30m';

/** Milliseconds of a Go duration, in any letter case; undefined for other text and for negative durations. */
export function parseDuration(text: string): number | undefined {
  const rest = text.trim().toLowerCase().replace(/^\+/, '');
  if (rest === '0') return 0;
  if (rest === '' || rest.length > MAX_TEXT_LENGTH) return undefined;
  let total = 0;
  for (let position = 0; position < rest.length; position = PART.lastIndex) {
    PART.lastIndex = position;
    const part = PART.exec(rest);
    if (!part) return undefined;
    total += Number(part[1]) * (UNIT_MS.get(part[2] ?? '') ?? 0);
  }
  return total;
}

/** Parses a setting that a schema has already validated, or gives the fallback if it is unset. */
export function durationOr(text: string | undefined, fallbackMs: number): number {
  return (text === undefined ? undefined : parseDuration(text)) ?? fallbackMs;
}

/** A short Go duration for messages: to the millisecond below 10 s, to the second above. */
export function formatDuration(ms: number): string {
  if (ms < 1000) return ms < 0.5 ? '0s' : `${Math.round(ms)}ms`;
  if (ms < 10_000) return `${Math.round(ms) / 1000}s`;
  const seconds = Math.round(ms / 1000);
  const parts: [number, string][] = [
    [Math.floor(seconds / 3600), 'h'],
    [Math.floor(seconds / 60) % 60, 'm'],
    [seconds % 60, 's'],
  ];
  return parts.map(([count, unit]) => (count > 0 ? `${count}${unit}` : '')).join('');
}
