export type Reason =
  /** Nothing here defines the metric. The only reason that lets a delegate answer. */
  | 'NotFound'
  | 'InvalidConfiguration'
  | 'Conflict'
  | 'LimitExceeded'
  | 'EgressDenied'
  | 'Held'
  /** A watch has not synced, or the first collection has not finished. */
  | 'NotReady'
  /** The source is down for every query: a refused connection, bad TLS, a 502. Counts towards its breaker. */
  | 'SourceUnreachable'
  | 'SourceTimeout'
  | 'SourceUnauthorized'
  | 'RateLimited'
  /** The source is up and refuses this one query. */
  | 'QueryRejected'
  | 'BadResponse'
  | 'EmptyResult'
  | 'InvalidValue'
  | 'Stale'
  | 'Internal';

/** A failure that a tenant may read in an HPA condition or an Event, so it never quotes a credential or a body. */
export class MetricError extends Error {
  readonly reason: Reason;
  readonly what: string;
  readonly fix: string;
  readonly retryAfterMs: number | undefined;

  /** `what` and `fix` are clauses without a full stop: "the query returned 3 series", "set aggregator". */
  constructor(reason: Reason, what: string, fix: string, retryAfterMs?: number) {
    super(`${what}; ${fix}`);
    this.name = 'MetricError';
    this.reason = reason;
    this.what = what;
    this.fix = fix;
    this.retryAfterMs = retryAfterMs;
  }
}

export function invalidConfiguration(what: string, fix: string): MetricError {
  return new MetricError('InvalidConfiguration', what, fix);
}

/** The text of an unexpected error is unvetted, so only its kind reaches a tenant. */
export function asMetricError(error: unknown): MetricError {
  if (error instanceof MetricError) return error;
  const kind = error instanceof Error ? error.name : 'failure';
  return new MetricError('Internal', `an unexpected ${kind} occurred`, "see the adapter's log");
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
