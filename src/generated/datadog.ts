// Generated from schemas/collectors/datadog.json by "npm run generate".

/**
 * A Datadog metrics query that gives one series. Its value is the second-newest point, since the newest may be incomplete. `interval` defaults to 30s, and `max-age`, which counts from the point's own time, to 2m30s.
 */
export interface DatadogConfig {
  /**
   * One query, such as `avg:queue.depth{env:prod}.rollup(30)`. It takes the placeholders, and the `%%env_NAME%%` and `%%tag_kube_cluster_name%%` templates that the operator has listed.
   */
  query: string;
  /**
   * How far back the query looks. It is raised to `--datadog-time-window` (5m) and capped at 24h.
   */
  timeWindow?: string;
}
