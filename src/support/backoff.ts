export interface BackoffPolicy {
  firstMs: number;
  maxMs: number;
}

/** The wait after this many failures in a row. It doubles each time, and jitter takes off up to half of it. */
export function backoffMs(failures: number, policy: BackoffPolicy, random: () => number = Math.random): number {
  const ceiling = Math.min(policy.firstMs * 2 ** Math.max(failures - 1, 0), policy.maxMs);
  return ceiling * (0.5 + random() / 2);
}
