// Generated from schemas/collectors/formula.json by "npm run generate".

/**
 * A number worked out from other MetricDefinitions in the namespace. Over Pods inputs it is worked out for each pod.
 */
export interface FormulaConfig {
  /**
   * Maps each variable to the name of a MetricDefinition. In an annotation: `{backlog: orders-waiting, rate: orders-done}`.
   */
  inputs: {
    [k: string]: string;
  };
  /**
   * The variables to read as External metrics. In a Pods formula each is then one number for all pods, as from `sum(...)` in Prometheus.
   *
   * @maxItems 16
   */
  external?: string[];
  /**
   * CEL arithmetic, comparisons and `?:`, in which every number is a float. Functions: `min`, `max`, `ceil`, `floor`, `round`, `abs`, and `default(input, value)` for an input that has failed.
   */
  expression: string;
}
