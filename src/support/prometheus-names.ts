// The names that Prometheus takes. A plain one needs no quotes in PromQL.
import { invalidConfiguration } from './errors.ts';

export function isPlainLabelName(name: string): boolean {
  return /^[A-Za-z_]\w*$/.test(name);
}

export function isPlainMetricName(name: string): boolean {
  return /^[A-Za-z_:][\w:]*$/.test(name);
}

export const UTF8_NAMES_FIX = 'set utf8Names on the backend (--prometheus-utf8-names) if it keeps such names';

/** Whether it can be a metric's name on a backend with `utf8Names`. It then needs no escaping in a string or a path. */
export function isUtf8MetricName(name: string): boolean {
  return /^[\p{L}\p{N}_:][\p{L}\p{N}_:.-]*$/u.test(name);
}

/** Whether it can be a label's name on a backend with `utf8Names`. It then needs no escaping in a string. */
export function isUtf8LabelName(name: string): boolean {
  return /^[\p{L}\p{N}_][\p{L}\p{N}_./-]*$/u.test(name);
}

/** Throws for a label that the backend cannot have. */
export function checkLabel(name: string, utf8Names: boolean): void {
  if (utf8Names || isPlainLabelName(name)) return;
  const what = `the label ${JSON.stringify(name)} has characters other than letters, digits and "_"`;
  throw invalidConfiguration(what, UTF8_NAMES_FIX);
}
