export interface Smoothing {
  kind: 'avg' | 'max';
  windowMs: number;
}

/** The keys that every collector takes, with their defaults filled in. */
export interface ValueOptions {
  intervalMs: number | undefined;
  maxAgeMs: number;
  timeoutMs: number;
  onEmpty: 'error' | 'zero';
  multiplier: number;
  min: number | undefined;
  max: number | undefined;
  activation: number | undefined;
  smoothing: Smoothing | undefined;
  perReplica: boolean;
  fallbackReplicas: number | undefined;
  minPodReadyAgeMs: number | undefined;
}
