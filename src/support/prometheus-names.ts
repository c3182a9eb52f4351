// Prometheus's classic alphabet: the names that PromQL takes without quotes.

export function isPlainLabelName(name: string): boolean {
  return /^[A-Za-z_]\w*$/.test(name);
}

export function isPlainMetricName(name: string): boolean {
  return /^[A-Za-z_:][\w:]*$/.test(name);
}
