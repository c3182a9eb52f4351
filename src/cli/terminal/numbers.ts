const PLAIN = new Intl.NumberFormat('en', { maximumFractionDigits: 3, useGrouping: false });
const BINARY_UNITS = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi'];

/** Rounds to the thousandth, which is all that a quantity holds. */
export function formatNumber(value: number): string {
  return PLAIN.format(value);
}

/** A metric's value, in the units that people use for it. */
export function formatAmount(value: number, resource?: string): string {
  if (resource === 'cpu') return `${Math.round(value * 1000)}m`;
  if (resource !== 'memory' || value < 1024) return formatNumber(value);
  const power = Math.min(Math.floor(Math.log2(value) / 10), BINARY_UNITS.length - 1);
  return `${formatNumber(Math.round((value / 1024 ** power) * 10) / 10)}${BINARY_UNITS[power]}`;
}
