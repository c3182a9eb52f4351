import type { Reading } from '../../collectors/collector.ts';
import { labelName, matchersOf, quoteAnyOf, quoteString } from '../../collectors/prometheus/escape.ts';
import type { Selector } from '../../kube/selector.ts';
import { invalidConfiguration, MetricError } from '../../support/errors.ts';
import { own } from '../../support/records.ts';
import { isRootScoped, type Offer } from './offers.ts';
import { countUses, render, type Template } from './template.ts';

/** A rule's query with everything decided but the objects' names. Plain data. */
export interface QueryShape {
  template: Template;
  series: string;
  matchers: string[];
  /** Entries of `.LabelValuesByName`; a later one wins. */
  values: [label: string, text: string][];
  /** The label that holds the objects' names. An external metric has none. */
  label?: string;
}

/** More names than fit in this are asked for as "any", and picked out of the answer. */
const LONGEST_NAME_LIST = 4096;

/** `.LabelValuesByName` is put into a query as it is, so a name must have no meaning there. */
const PLAIN_OBJECT_NAME = /^[\w.:@-]+$/;

/** Throws a MetricError. */
export function shapeOf(offer: Offer, namespace: string | undefined, selector: Selector): QueryShape {
  const { rule, series, namespaceLabel, described } = offer;
  const matchers = matchersOf(selector);
  const values = selector.map(({ key, values }): [string, string] => [labelName(key), values.join('|')]);
  if (described ? !isRootScoped(described.mapping) : rule.namespaced) {
    if (!namespaceLabel || namespace === undefined) {
      const fix = `map one in its resources.overrides${described ? '' : ', or set resources.namespaced to false'}`;
      throw invalidConfiguration(`${rule.name} of --rules maps no label to namespaces`, fix);
    }
    matchers.push(`${namespaceLabel}=${quoteString(namespace)}`);
    values.push([namespaceLabel, namespace]);
  }
  return { template: rule.metricsQuery, series, matchers, values, label: described?.label };
}

/** Whether an object's value cannot depend on which others are asked about, as far as the template shows. */
export function isSeparable({ template }: QueryShape): boolean {
  const isRanking = template.some((part) => typeof part === 'string' && /\b(?:topk|bottomk|scalar)\b/i.test(part));
  return countUses(template, 'LabelMatchers') <= 1 && countUses(template, 'LabelValuesByName') === 0 && !isRanking;
}

function namesPart(label: string, names: readonly string[] | undefined): { matcher: string; text: string } {
  const odd = names?.find((name) => !PLAIN_OBJECT_NAME.test(name));
  if (odd !== undefined) {
    throw invalidConfiguration(`a rule cannot ask about ${quoteString(odd)}`, 'use letters, digits, "-", "." and ":"');
  }
  const text = names?.join('|');
  if (!names || !text || text.length > LONGEST_NAME_LIST) return { matcher: `${label}!=""`, text: '.+' };
  return { matcher: names.length === 1 ? `${label}=${quoteString(text)}` : `${label}=~${quoteAnyOf(names)}`, text };
}

/** Without `names`, it asks about every object. */
export function renderQuery(
  { template, series, matchers, values, label }: QueryShape,
  names?: readonly string[],
): string {
  const objects = label === undefined ? undefined : namesPart(label, names);
  return render(template, (field, key) => {
    if (field === 'Series') return series;
    if (field === 'LabelMatchers') return [...matchers, ...(objects ? [objects.matcher] : [])].join(',');
    if (field !== 'LabelValuesByName') return key === undefined || key === '0' ? (label ?? '') : '';
    return objects && key === label ? objects.text : (values.findLast(([name]) => name === key)?.[1] ?? '');
  });
}

type Series = Extract<Reading, { kind: 'series' }>['series'];

/** The value of each wanted object. One with several series is left out, and is an error if that leaves none. */
export function valuesByObject(series: Series, label: string, wanted?: readonly string[]): Map<string, number> {
  const names = wanted && new Set(wanted);
  const groups = [...Map.groupBy(series, ({ labels }) => own(labels, label) ?? '')];
  const named = groups.filter(([name]) => name !== '');
  const found = named.filter(([name]) => names?.has(name) ?? true);
  const single = found.filter(([, all]) => all.length === 1);
  if (named.length === 0 || (single.length === 0 && found.length > 0)) {
    const what = named.length === 0 ? `has no series with the label "${label}"` : `has several series for one ${label}`;
    throw new MetricError('BadResponse', `the rule's result ${what}`, 'aggregate its metricsQuery by (<<.GroupBy>>)');
  }
  return new Map(single.map(([name, [only]]) => [name, only?.value ?? Number.NaN]));
}
