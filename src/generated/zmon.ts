// Generated from schemas/collectors/zmon.json by "npm run generate".

/**
 * The result of a ZMON check, read from its KairosDB. The metric name `zmon-check` also chooses this collector.
 */
export interface ZmonConfig {
  /**
   * The check's ID.
   */
  checkId: number;
  /**
   * The key within the check's result, such as `custom.value` or `custom.*`.
   */
  key?: string;
  /**
   * Tags that the data must have. As an annotation or a selector label, each is a key of its own: `tag-<name>`.
   */
  tags?: {
    [k: string]: string;
  };
  /**
   * How far back the query looks, and the sampling of its aggregators.
   */
  duration: string;
  /**
   * KairosDB aggregators, applied in order.
   *
   * @minItems 1
   * @maxItems 8
   */
  aggregators: ('avg' | 'count' | 'last' | 'max' | 'min' | 'sum' | 'diff')[];
  /**
   * Combines the keys that a wildcard `key` matches. Without it, more than one key is an error.
   */
  aggregator?: 'avg' | 'min' | 'max' | 'sum';
}
