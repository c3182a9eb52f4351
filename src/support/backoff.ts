export interface BackoffPolicy {
  firstMs: number;
  maxMs: number;
}

/** The wait after the given number of failures in a row: doubling, and spread over its upper half. */
export function backoffMs(failures: number, policy: BackoffPolicy, random: () => number = Math.random): number {
  const ceiling = Math.min(policy.firstMs * 2 ** Math.max(failures - 1, 0), policy.maxMs);
  return ceiling * (0.5 + random() / 2);
}
