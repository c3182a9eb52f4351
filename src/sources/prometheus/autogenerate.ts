import type { Subject } from '../../collectors/collector.ts';
import type { Autogenerator } from '../../definitions/definition.ts';
import { formatDuration } from '../../support/duration.ts';
import { invalidConfiguration } from '../../support/errors.ts';
import { fingerprint } from '../../support/fingerprint.ts';
import {
  checkLabel,
  isPlainLabelName,
  isPlainMetricName,
  isUtf8MetricName,
  UTF8_NAMES_FIX,
} from '../../support/prometheus-names.ts';
import { compareText } from '../../support/records.ts';
import { quoteString } from './escape.ts';
import { labelName, quoteLabel, selectorMatchers } from './names.ts';

export interface QueryConventions {
  namespaceLabel: string;
  rateWindowMs: number;
  /** Whether the namespace's default Prometheus has `utf8Names`. Throws a MetricError if that cannot be told. */
  keepsUtf8Names?(this: void, namespace: string): boolean;
}

const RATE_SUFFIX = /(?<=.)_per_second$/;
/** Words that not every PromQL parser reads as a metric's name. */
const RESERVED =
  /^(?:anchored|and|atan2|bool|by|end|fill(?:_left|_right)?|group_left|group_right|ignoring|inf|nan|offset|on|or|smoothed|start|unless|without)$/i;
const MAX_STEM_LENGTH = 38;

function subjectMatchers({ type, object }: Subject): string[] {
  if (type === 'Pods') return ['pod!=""'];
  if (!object || object.kind === 'Namespace') return [];
  // `job` is Prometheus's own label, so kube-state-metrics spells this one out.
  const label = object.kind === 'Job' ? 'job_name' : labelName(object.kind.toLowerCase());
  return [`${label}=${quoteString(object.name)}`];
}

function buildQuery(subject: Subject, { namespaceLabel, rateWindowMs }: QueryConventions, utf8Names: boolean): string {
  checkLabel(namespaceLabel, utf8Names);
  const metric = subject.name.replace(RATE_SUFFIX, '_total');
  const matchers = [
    `${quoteLabel(namespaceLabel)}=${quoteString(subject.namespace)}`,
    ...subjectMatchers(subject),
    ...[...new Set(selectorMatchers(subject.selector, utf8Names))].sort(compareText),
  ].join(',');
  const isBare = isPlainMetricName(metric) && !RESERVED.test(metric);
  const series = isBare ? `${metric}{${matchers}}` : `{__name__="${metric}",${matchers}}`;
  const window = rateWindowMs < 10_000 ? `${Math.round(rateWindowMs / 1000)}s` : formatDuration(rateWindowMs);
  const values = metric === subject.name ? series : `rate(${series}[${window}])`;
  return subject.type === 'Pods' ? `sum by (pod) (${values})` : `sum(${values})`;
}

/**
 * The backend is looked up only if a name needs it. Otherwise a broken backend would fail here, instead of being
 * reported on the generated object.
 */
function usesUtf8Names({ name, selector, namespace }: Subject, conventions: QueryConventions): boolean {
  const labels = [conventions.namespaceLabel, ...selector.map(({ key }) => key)];
  if (isPlainMetricName(name) && labels.every(isPlainLabelName)) return false;
  return conventions.keepsUtf8Names?.(namespace) === true;
}

/** Reads a bare metric as the series of that name in the autoscaler's namespace. */
export function prometheusAutogenerator(conventions: QueryConventions): Autogenerator {
  return (subject) => {
    const utf8Names = usesUtf8Names(subject, conventions);
    if (!(utf8Names ? isUtf8MetricName : isPlainMetricName)(subject.name)) {
      const advice = isUtf8MetricName(subject.name) ? UTF8_NAMES_FIX : 'use only letters, digits, "_" and ":"';
      const fix = `${advice}, or write the query in a MetricDefinition`;
      throw invalidConfiguration(`"${subject.name}" is not the name of a Prometheus metric`, fix);
    }
    const query = buildQuery(subject, conventions, utf8Names);
    const words =
      subject.name
        .toLowerCase()
        .slice(0, MAX_STEM_LENGTH)
        .match(/[a-z0-9]+/g) ?? [];
    const name = ['autogen', ...words, fingerprint(query).slice(0, 16)].join('-');
    return { origin: { kind: 'generated', name }, collector: 'prometheus', config: { query }, common: {} };
  };
}
