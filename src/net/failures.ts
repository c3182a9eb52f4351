import type { IncomingHttpHeaders } from 'node:http';
import { MetricError } from '../support/errors.ts';
import { isRecord } from '../support/records.ts';
import type { HttpResponse } from './http.ts';
import { MAX_JSON_VALUES, parseAtOnce } from './json-slices.ts';

// In every function here, `source` is what a message calls the other end, usually `backend.name`.

const MAX_RETRY_AFTER_MS = 3_600_000;
const UP_FIX = 'check its address, and that it is running';
const CA_FIX = "give its CA in the backend's tls.ca";
const SOCKET_FAILURES: [code: RegExp, what: string, fix: string][] = [
  [/^ECONNREFUSED$/, 'refused the connection', UP_FIX],
  [/^(ENOTFOUND|EAI_\w+|ENODATA)$/, 'has a host name that does not resolve', 'check the name and its namespace'],
  [/^(ETIMEDOUT|EHOSTUNREACH|ENETUNREACH)$/, 'cannot be reached', 'check its address and any NetworkPolicy'],
  [/^(ECONNRESET|EPIPE|ERR_STREAM_PREMATURE_CLOSE)$/, 'closed the connection early', 'check its log, and the scheme'],
  [/^ERR_TLS_CERT_ALTNAME/, 'has a certificate for another name', "use that name, or set the backend's tls.serverName"],
  [/^CERT_(HAS_EXPIRED|NOT_YET_VALID)$/, 'has a certificate that is out of date', 'renew it'],
  [/ALERT/, 'refused the TLS handshake', "check the backend's client certificate"],
  [/CERT|^UNABLE_TO_|^INVALID_(CA|PURPOSE)/, 'has a certificate that is not trusted', CA_FIX],
  [/^(EPROTO|ERR_SSL_)/, 'failed the TLS handshake', 'check that this port speaks TLS'],
  [/^HPE_/, 'did not answer in HTTP', 'check the scheme and the port'],
];

function listCauses(error: unknown, depth = 0): Record<string, unknown>[] {
  if (!isRecord(error) || depth > 4) return [];
  const inner: unknown[] = Array.isArray(error.errors) ? error.errors : [error.cause];
  return [error, ...inner.flatMap((cause) => listCauses(cause, depth + 1))];
}

/**
 * Classifies a socket error by its code alone, since its text may hold what the other end sent. It looks inside the
 * errors that drivers wrap.
 */
export function socketError(error: unknown, source: string): MetricError {
  const causes = listCauses(error);
  const known = causes.find((cause) => cause instanceof MetricError);
  if (known instanceof MetricError) return known;
  for (const { code } of causes) {
    const failure = typeof code === 'string' && SOCKET_FAILURES.find(([pattern]) => pattern.test(code));
    if (failure) return new MetricError('SourceUnreachable', `${source} ${failure[1]} (${code})`, failure[2]);
  }
  return new MetricError('SourceUnreachable', `the connection to ${source} failed`, UP_FIX);
}

export function abortError(signal: AbortSignal, source: string): MetricError {
  if (signal.reason instanceof MetricError) return signal.reason;
  return new MetricError('SourceTimeout', `${source} did not answer in time`, 'check its load, or raise timeout');
}

/**
 * Reads Retry-After. A date in it is compared with the response's Date header, so that the two clocks need not agree.
 */
export function retryAfterMs(headers: IncomingHttpHeaders): number | undefined {
  const text = headers['retry-after']?.trim() ?? '';
  const delayMs = /^\d+(\.\d+)?$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.parse(headers.date ?? '');
  return delayMs >= 0 ? Math.min(delayMs, MAX_RETRY_AFTER_MS) : undefined;
}

/** The error for a status that is not a success. */
export function statusError({ status, headers }: Omit<HttpResponse, 'body'>, source: string): MetricError {
  const what = `${source} answered HTTP ${status}`;
  if (status === 401 || status === 403 || status === 407) {
    const fix = 'check the credentials of the backend, and what they may read';
    return new MetricError('SourceUnauthorized', `${what} (${status === 403 ? 'forbidden' : 'unauthorized'})`, fix);
  }
  if (status === 429) {
    const fix = "raise interval, or the source's own limit";
    return new MetricError('RateLimited', `${what} (rate limited)`, fix, retryAfterMs(headers));
  }
  if (status === 408 || status === 504) {
    return new MetricError('SourceTimeout', `${what} (timed out)`, 'check its load, or ask for less');
  }
  if (status >= 500) {
    return new MetricError('SourceUnreachable', what, 'check its health and its log', retryAfterMs(headers));
  }
  if (status === 404) return new MetricError('QueryRejected', `${what} (not found)`, 'check the path of the address');
  if (status >= 400) return new MetricError('QueryRejected', what, 'check the query and the address');
  return new MetricError('BadResponse', what, 'use the address that serves the data itself');
}

/** Throws unless the status is 2xx. */
export function expectOk(response: Omit<HttpResponse, 'body'>, source: string): void {
  if (response.status < 200 || response.status > 299) throw statusError(response, source);
}

/** The JSON of a response, whatever its status. JSON.parse quotes the text in its errors; this never does. */
export function jsonIn({ body, parsed }: Pick<HttpResponse, 'body' | 'parsed'>, source: string): unknown {
  const outcome = parsed ?? parseAtOnce(body, MAX_JSON_VALUES);
  if ('value' in outcome) return outcome.value;
  if (outcome.excess) throw new MetricError('LimitExceeded', `the JSON of ${source} ${outcome.excess}`, 'ask for less');
  const found = body.trim() === '' ? 'an empty body' : 'something other than JSON';
  throw new MetricError('BadResponse', `${source} answered with ${found}`, 'check the address and its path');
}

export function parseJson(body: string, source: string): unknown {
  return jsonIn({ body }, source);
}

/** The JSON of a successful response. */
export function jsonOf(response: HttpResponse, source: string): unknown {
  expectOk(response, source);
  return jsonIn(response, source);
}
