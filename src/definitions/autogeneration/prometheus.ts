import type { Subject } from '../../collectors/collector.ts';
import { labelName, matchersOf, quoteString } from '../../collectors/prometheus/escape.ts';
import { formatDuration } from '../../support/duration.ts';
import { invalidConfiguration } from '../../support/errors.ts';
import { fingerprint } from '../../support/fingerprint.ts';
import { isPlainMetricName } from '../../support/prometheus-names.ts';
import { compareText } from '../../support/records.ts';
import type { Autogenerator } from '../definition.ts';

export interface QueryConventions {
  namespaceLabel: string;
  rateWindowMs: number;
}

const RATE_SUFFIX = /(?<=.)_per_second$/;
/** Words that not every PromQL parser reads as a metric's name. */
const RESERVED =
  /^(?:anchored|and|atan2|bool|by|end|fill(?:_left|_right)?|group_left|group_right|ignoring|inf|nan|offset|on|or|smoothed|start|unless|without)$/i;
const LONGEST_STEM = 38;

function subjectMatchers({ type, object }: Subject): string[] {
  if (type === 'Pods') return ['pod!=""'];
  if (!object || object.kind === 'Namespace') return [];
  // `job` is Prometheus's own label, so kube-state-metrics spells this one out.
  const label = object.kind === 'Job' ? 'job_name' : labelName(object.kind.toLowerCase());
  return [`${label}=${quoteString(object.name)}`];
}

function queryFor(subject: Subject, { namespaceLabel, rateWindowMs }: QueryConventions): string {
  const metric = subject.name.replace(RATE_SUFFIX, '_total');
  const matchers = [
    `${namespaceLabel}=${quoteString(subject.namespace)}`,
    ...subjectMatchers(subject),
    ...[...new Set(matchersOf(subject.selector))].sort(compareText),
  ].join(',');
  const series = RESERVED.test(metric) ? `{__name__="${metric}",${matchers}}` : `${metric}{${matchers}}`;
  const window = rateWindowMs < 10_000 ? `${Math.round(rateWindowMs / 1000)}s` : formatDuration(rateWindowMs);
  const values = metric === subject.name ? series : `rate(${series}[${window}])`;
  return subject.type === 'Pods' ? `sum by (pod) (${values})` : `sum(${values})`;
}

/** Reads a bare metric as the series of that name in the autoscaler's namespace. */
export function prometheusAutogenerator(conventions: QueryConventions): Autogenerator {
  return (subject) => {
    if (!isPlainMetricName(subject.name)) {
      const fix = 'use only letters, digits, "_" and ":", or write the query in a MetricDefinition';
      throw invalidConfiguration(`"${subject.name}" is not the name of a Prometheus metric`, fix);
    }
    const query = queryFor(subject, conventions);
    const words =
      subject.name
        .toLowerCase()
        .slice(0, LONGEST_STEM)
        .match(/[a-z0-9]+/g) ?? [];
    const name = ['autogen', ...words, fingerprint(query).slice(0, 16)].join('-');
    return { origin: { kind: 'generated', name }, collector: 'prometheus', config: { query }, common: {} };
  };
}
