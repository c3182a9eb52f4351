import { LRUCache } from 'lru-cache';
import type { Backend } from '../../net/backend.ts';
import type { HttpResponse } from '../../net/http.ts';
import { MetricError } from '../../support/errors.ts';
import { isRecord } from '../../support/records.ts';
import { errorBody } from './refusal.ts';

/** Thanos puts this before a note once for each querier that has passed it on. */
const RELAYED = /^(?:remote query warning \([^)]*\): )+/;
const ABOUT_THE_QUERY = /^PromQL (?:info|warning)/;
const DROPPED_SERIES =
  /^PromQL (?:info|warning): (?:bucket label|encountered a mix of|vector contains |incompatible |ignored histogram)/;
const OMITTED = /^\d+ more (?:info|warning) annotations omitted/;

/** The server omitted some of its warnings or infos. A request with fewer queries may show them. */
export class OmittedNotesError extends MetricError {}

function readNotes(list: unknown): string[] {
  return Array.isArray(list) ? list.map((note) => (typeof note === 'string' ? note.replace(RELAYED, '') : '')) : [];
}

/** Throws if a successful answer lacks part of its data, or might. Thanos lists Prometheus's infos as warnings. */
export function checkComplete(answer: Record<string, unknown>, source: string): void {
  const warnings = readNotes(answer.warnings);
  const notes = [...warnings, ...readNotes(answer.infos)];
  const fail = (cause: string, fix: string, Failure = MetricError): never => {
    const what = `${source} ${cause}, which would read as a drop in load`;
    throw new Failure('BadResponse', what, `${fix}, or set allowPartialResponse on the backend`);
  };
  const lookThere = 'run the query there to see its warnings and infos';
  if (notes.some((note) => DROPPED_SERIES.test(note))) {
    fail('left out series that are of the wrong kind of sample, mix kinds or have bad buckets', lookThere);
  }
  // Any other warning comes from a store that did not answer.
  if (answer.isPartial === true || warnings.some((note) => !ABOUT_THE_QUERY.test(note) && !OMITTED.test(note))) {
    fail('gave a partial response', 'check its stores');
  }
  if (notes.some((note) => OMITTED.test(note))) {
    fail('omitted some of its notes, so it may have left out series', lookThere, OmittedNotesError);
  }
}

type Send = (parameters: Record<string, string>) => Promise<HttpResponse>;

/** Google's managed Prometheus refuses any parameter that it does not know, in an error of Google's own form. */
function refusesParameter(response: HttpResponse): boolean {
  const { error } = response.status === 400 ? errorBody(response) : {};
  return isRecord(error) && String(error.message).includes('Unknown name "partial_response"');
}

/** Asks Thanos to fail when a store does, since its query frontend can lose the warning of a partial response. */
export function createStrictSender(): (backend: Backend, send: Send) => Promise<HttpResponse> {
  const refusing = new LRUCache<string, true>({ max: 1024 });
  return async ({ prometheus = {}, fingerprint }, send) => {
    const isWanted = !prometheus.allowPartialResponse && prometheus.partialResponseParameter !== false;
    if (!isWanted || refusing.get(fingerprint)) return send({});
    const response = await send({ partial_response: 'false' });
    if (!refusesParameter(response)) return response;
    refusing.set(fingerprint, true);
    return send({});
  };
}
