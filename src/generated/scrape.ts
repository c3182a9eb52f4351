// Generated from schemas/collectors/scrape.json by "npm run generate".

/**
 * Reads Prometheus text or OpenMetrics, with no Prometheus in between: each ready pod's own page for a Pods metric, or the one at a URL for an External metric. A page may have 32 MiB.
 */
export interface ScrapeConfig {
  /**
   * A metric name with optional label matchers, as in PromQL: `hits_total{code=~"2.."}`.
   */
  series: string;
  /**
   * How several series of one page become one number. Without it they are an error.
   */
  aggregator?: 'avg' | 'min' | 'max' | 'sum';
  /**
   * Serves a counter's increase per second over this window, from 2s to 1h. Resets and restarts are allowed for.
   */
  rate?: string;
  /**
   * Serves this quantile of a histogram's observations in the `rate` window, which then defaults to 1m. `series` names the histogram, with or without `_bucket`.
   */
  quantile?: number;
  /**
   * For a Pods metric, and required there: the port's number, or the name of a container port.
   */
  port?: string;
  /**
   * For a Pods metric. With `https`, a backend supplies the CA and the server name.
   */
  scheme: 'http' | 'https';
  /**
   * The path on each pod, by default `/metrics`; or, for an External metric, a path under the backend's URL.
   */
  path?: string;
  /**
   * A query string to go with `path`, such as `full=1&unit=ms`.
   */
  rawQuery?: string;
  /**
   * For an External metric: the whole URL. Leave it out to use the backend's.
   */
  endpoint?: string;
}
