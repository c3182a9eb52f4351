// Generated from schemas/collectors/requests-per-second.json by "npm run generate".

/**
 * Requests per second for some host names, from the Prometheus counter that `--external-rps-metric-name` names.
 */
export interface RequestsPerSecondConfig {
  /**
   * The hosts whose requests are summed. `*.example.org` stands for any one label in that place.
   *
   * @minItems 1
   * @maxItems 100
   */
  hostnames: string[];
  /**
   * The percentage of those requests that counts.
   */
  weight: number;
}
