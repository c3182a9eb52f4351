import { hash } from 'node:crypto';
import type { Autogenerator } from '../../definitions/definition.ts';
import { invalidConfiguration } from '../../support/errors.ts';
import { compareText } from '../../support/records.ts';

export interface QueryShape {
  aggregator: string;
  rollupSeconds: number;
}

const FIX = 'write the query in a DatadogMetric or a MetricDefinition';

/** The queries and names that Datadog's Cluster Agent makes of a bare External metric. */
export function datadogAutogenerator({ aggregator, rollupSeconds }: QueryShape): Autogenerator {
  return ({ type, name, selector }) => {
    if (type !== 'External') return undefined;
    if (!/^[\w.-]+$/.test(name)) throw invalidConfiguration(`"${name}" is not the name of a Datadog metric`, FIX);
    const expression = selector.find(({ operator }) => operator !== '=');
    if (expression) {
      throw invalidConfiguration(
        `the selector's expression on "${expression.key}" has no Datadog form, and dropping it would widen the query`,
        `use matchLabels, or ${FIX}`,
      );
    }
    const tags = selector.map(({ key, values }) => `${key}:${values[0] ?? ''}`).sort(compareText);
    const query = `${aggregator}:${name}{${tags.join(',') || '*'}}.rollup(${rollupSeconds})`;
    return {
      origin: { kind: 'generated', name: `dcaautogen-${hash('sha256', query).slice(0, 38)}` },
      collector: 'datadog',
      config: { query },
      common: {},
    };
  };
}
