/** The API server refuses a MicroTime that has other than six decimals. */
export function microTime(epochMs: number): string {
  return new Date(epochMs).toISOString().replace('Z', '000Z');
}

/** Formats whole seconds, which is all that a Kubernetes Time keeps. */
export function timestamp(epochMs: number): string {
  return `${new Date(epochMs).toISOString().slice(0, 19)}Z`;
}
