import type { Labels } from '../kube/objects.ts';
import { invalidConfiguration } from '../support/errors.ts';
import { didYouMean } from '../support/nearest.ts';
import { own } from '../support/records.ts';
import type { Schema } from '../support/schema.ts';
import { propertyFor } from './coerce.ts';

/**
 * Implements `adaptAnnotations` for `query-name`, which names the annotation key that holds the query. Other unknown
 * keys are dropped, because they may hold the queries of metrics with other selectors.
 */
export function queryByName(schema: Schema): (annotations: Labels, labels: Labels) => Labels {
  return (annotations, labels) => {
    const name = (own(annotations, 'query-name') ?? own(labels, 'query-name'))?.trim();
    if (name === undefined) return annotations;
    const query = own(annotations, 'query') ?? own(annotations, name);
    if (query === undefined) {
      const keys = Object.keys(annotations).filter((key) => key !== 'query-name');
      throw invalidConfiguration(
        `query-name is "${name}", but no annotation has that key`,
        didYouMean(name, keys, 'add one'),
        { path: ['queryName'] },
      );
    }
    const settings = Object.entries(annotations).filter(([key]) => key !== name && propertyFor(schema, key));
    return { ...Object.fromEntries(settings), query };
  };
}
