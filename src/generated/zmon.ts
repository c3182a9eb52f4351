// Generated from schemas/collectors/zmon.json by "npm run generate".

/**
 * The result of a ZMON check, read from its KairosDB. `max-age` counts from when the check's next result was due, going by the gaps between its recent points. The metric name `zmon-check` also chooses this collector.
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
   * How far back the query looks. The aggregators cover this whole window, which must hold fewer than 10,000 points of each key.
   */
  duration: string;
  /**
   * KairosDB aggregators, applied in order. All but diff leave one point, so diff comes first.
   *
   * @minItems 1
   * @maxItems 8
   */
  aggregators: ('avg' | 'count' | 'last' | 'max' | 'min' | 'sum' | 'diff')[];
  /**
   * Combines the keys that a wildcard `key` matches, or all the check's keys if `key` is not set. Without it, more than one key is an error.
   */
  aggregator?: 'avg' | 'min' | 'max' | 'sum';
}
