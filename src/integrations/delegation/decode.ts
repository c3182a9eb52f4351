import type { Answer, MetricItem, MetricRequest } from '../../api/provider.ts';
import type { Labels } from '../../kube/objects.ts';
import { formatMilli, parseMilli } from '../../kube/quantity.ts';
import { statusError } from '../../net/failures.ts';
import type { HttpResponse } from '../../net/http.ts';
import { MetricError } from '../../support/errors.ts';
import { isRecord, jsonOrUndefined } from '../../support/records.ts';

const MAX_MESSAGE_LENGTH = 1000;
const LATEST_TIME = Date.parse('9999-01-01T00:00:00Z');

function statusMessage(body: string): string | undefined {
  const status = jsonOrUndefined(body);
  if (!isRecord(status) || status.kind !== 'Status' || typeof status.message !== 'string') return undefined;
  return status.message.slice(0, MAX_MESSAGE_LENGTH);
}

/** A Status message is passed on: it is what the autoscaler would have been told by the delegate itself. */
export function refusalFrom(response: HttpResponse, source: string): MetricError {
  const { status } = response;
  if (status === 401 || status === 403) {
    const fix = "let Tidegauge's ServiceAccount get and list in the metrics API groups";
    return new MetricError('SourceUnauthorized', `${source} refused Tidegauge with HTTP ${status}`, fix);
  }
  const message = statusMessage(response.body);
  if (status === 404) return new MetricError('NotFound', `${source} does not have it`, message ?? 'check its name');
  if (message === undefined) return statusError(response, source);
  return new MetricError('QueryRejected', `${source} answered HTTP ${status}`, message);
}

function malformed(source: string, what: string): MetricError {
  return new MetricError('BadResponse', `${source} answered with ${what}`, "see that adapter's log");
}

function readValue(raw: unknown, source: string): string {
  const milli = typeof raw === 'string' || typeof raw === 'number' ? parseMilli(raw) : undefined;
  if (milli === undefined) throw malformed(source, 'a value that is no quantity');
  if (milli >= 0n) return formatMilli(milli);
  const what = `${source} answered with a negative value, which the HPA would take for an overflow`;
  throw new MetricError('InvalidValue', what, "correct that adapter's query; NaN often comes out this way");
}

function readLabels(raw: unknown): Labels {
  const entries = Object.entries(isRecord(raw) ? raw : {});
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => typeof entry[1] === 'string'));
}

function readObject(raw: unknown, source: string): MetricItem['object'] {
  const { apiVersion = '', kind = '', name, namespace } = readLabels(raw);
  if (!name) throw malformed(source, 'a value that describes no object');
  return { apiVersion, kind, name, namespace };
}

/** Reads a list of any version of either API. Throws a MetricError. */
export function decodeAnswer(list: unknown, api: MetricRequest['api'], source: string, now: number): Answer {
  const items: unknown = isRecord(list) && 'items' in list ? (list.items ?? []) : undefined;
  if (!Array.isArray(items) || !items.every(isRecord)) throw malformed(source, 'something other than a list of values');
  // Some adapters give this answer for a metric that they do not know.
  if (items.length === 0) throw new MetricError('NotFound', `${source} has no value for it`, 'check its selector');
  return {
    items: items.map((item) => {
      const time = typeof item.timestamp === 'string' ? Date.parse(item.timestamp) : Number.NaN;
      const window = item.windowSeconds ?? item.window;
      return {
        value: readValue(item.value, source),
        timestamp: time > 0 && time < LATEST_TIME ? time : now,
        ...(typeof window === 'number' && Number.isSafeInteger(window) && { windowSeconds: window }),
        ...(api === 'external'
          ? { labels: readLabels(item.metricLabels) }
          : { object: readObject(item.describedObject, source) }),
      };
    }),
  };
}

export interface Listed {
  name: string;
  namespaced: boolean;
}

/** The entries of an APIResourceList. */
export function decodeResources(list: unknown, source: string): Listed[] {
  const resources: unknown = isRecord(list) && list.kind === 'APIResourceList' ? (list.resources ?? []) : undefined;
  if (!Array.isArray(resources)) throw malformed(source, 'something other than a list of resources');
  return resources
    .filter(isRecord)
    .flatMap(({ name, namespaced }) => (typeof name === 'string' ? [{ name, namespaced: namespaced === true }] : []));
}
