import type { Naming } from './naming.ts';
import type { Fields, Template } from './template.ts';

export const QUERY_FIELDS: Fields = {
  Series: 'text',
  LabelMatchers: 'text',
  GroupBy: 'text',
  LabelValuesByName: 'map',
  GroupBySlice: 'list',
};

export const LABEL_FIELDS: Fields = { Resource: 'text', Group: 'text' };

export interface ResourceName {
  /** Plural or singular. */
  resource: string;
  /** When it is undefined, any group matches, and the core group is preferred. */
  group: string | undefined;
}

/** One entry of a prometheus-adapter file's `rules` or `externalRules`. */
export interface Rule {
  /** "rules[2]" */
  name: string;
  api: 'custom' | 'external';
  seriesQuery: string;
  /** Whether a series' name passes `seriesFilters`. */
  admits(series: string): boolean;
  naming: Naming;
  overrides: ReadonlyMap<string, ResourceName>;
  labelTemplate: Template | undefined;
  /** False lets every namespace read all of an external metric's series. */
  namespaced: boolean;
  metricsQuery: Template;
}
