import type { ValueOptions } from './options.ts';

/** What the size stage needs to know of the scale target. */
export interface Size {
  /** What `per-replica` divides by. */
  replicas: number;
  /** The value above which more replicas would have nothing to do. */
  cap?: number;
}

/** Applies `per-replica`, and then the source's own cap. */
export function sizeValue(value: number, { perReplica }: ValueOptions, { replicas, cap = Infinity }: Size): number {
  return Math.min(perReplica ? value / Math.max(replicas, 1) : value, cap);
}
