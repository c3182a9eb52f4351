import { asMetricError, MetricError } from '../support/errors.ts';

const REASONS = {
  400: 'BadRequest',
  401: 'Unauthorized',
  403: 'Forbidden',
  404: 'NotFound',
  405: 'MethodNotAllowed',
  406: 'NotAcceptable',
  429: 'TooManyRequests',
  431: 'RequestEntityTooLarge',
  500: 'InternalError',
  503: 'ServiceUnavailable',
} as const;

/** A refusal by the HTTP layer itself. */
export class StatusError extends Error {
  readonly code: keyof typeof REASONS;

  constructor(code: keyof typeof REASONS, message: string) {
    super(message);
    this.name = 'StatusError';
    this.code = code;
  }
}

export interface Status {
  kind: 'Status';
  apiVersion: 'v1';
  metadata: object;
  status: 'Failure';
  message: string;
  reason: string;
  details: object | undefined;
  code: number;
}

export function isExpected(error: unknown): boolean {
  return error instanceof StatusError || error instanceof MetricError;
}

function status(code: keyof typeof REASONS, message: string, details?: object): Status {
  const reason = REASONS[code];
  return { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Failure', message, reason, details, code };
}

/** Any failure as a Kubernetes Status. None asks for a retry: the HPA controller's few workers would sleep on it. */
export function toStatus(error: unknown): Status {
  if (error instanceof StatusError) return status(error.code, error.message);
  const { reason, message } = asMetricError(error);
  const details = { causes: [{ reason }] };
  if (reason === 'NotFound') return status(404, message, details);
  return status(reason === 'Internal' ? 500 : 503, message, details);
}
