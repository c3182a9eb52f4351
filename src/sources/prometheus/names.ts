import type { Requirement, Selector } from '../../kube/selector.ts';
import { invalidConfiguration } from '../../support/errors.ts';
import { isPlainLabelName, UTF8_NAMES_FIX } from '../../support/prometheus-names.ts';
import { quoteAlternatives, quoteString } from './escape.ts';

/** A label's name as it stands in a matcher or after `by`. */
export function quoteLabel(name: string): string {
  return isPlainLabelName(name) ? name : quoteString(name);
}

/** Converts a Kubernetes label key as Prometheus's service discovery does. With `utf8Names` it stays unchanged. */
export function labelName(key: string, utf8Names = false): string {
  return utf8Names ? key : key.replace(/\W/g, '_').replace(/^\d/, '_$&');
}

function comparison({ key, operator, values }: Requirement): string {
  switch (operator) {
    case '=':
    case '!=':
      return `${operator}${quoteString(values[0] ?? '')}`;
    case 'in':
      return `=~${quoteAlternatives(values)}`;
    case 'notin':
      return `!~${quoteAlternatives(values)}`;
    case 'exists':
      return '!=""';
    case '!exists':
      return '=""';
    default:
      throw invalidConfiguration(`PromQL cannot compare the label "${key}" with "${operator}"`, 'list its values');
  }
}

/** To PromQL, a series that lacks a label has it with an empty value. */
function matchesAbsentLabel({ operator, values }: Requirement): boolean {
  if (operator === '=' || operator === 'in') return values.includes('');
  if (operator === '!=' || operator === 'notin') return !values.includes('');
  return operator === '!exists';
}

/** One matcher for each requirement, to be joined with commas. */
export function selectorMatchers(selector: Selector, utf8Names: boolean): string[] {
  return selector.map((requirement) => {
    const { key } = requirement;
    const name = labelName(key, utf8Names);
    if (name !== key && matchesAbsentLabel(requirement)) {
      const what = `the selector's "${key}" would be sent as ${name}, which excludes nothing on a store that keeps the name as it is`;
      throw invalidConfiguration(what, `${UTF8_NAMES_FIX}, or else write ${name} in the selector`);
    }
    return quoteLabel(name) + comparison(requirement);
  });
}
