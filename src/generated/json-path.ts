// Generated from schemas/collectors/json-path.json by "npm run generate".

/**
 * Reads a number from a JSON document: each ready pod's own for a Pods metric, or the one at a URL for an External metric. A document may have 2 MiB, 100 levels and 100,000 names and values.
 */
export interface JsonPathConfig {
  /**
   * A JSONPath to a number or to several, such as `$.http.rps` or `$.queues[?(@.name == 'orders')].depth`. Set this or `json-eval`.
   */
  jsonKey?: string;
  /**
   * An expression over paths, such as `ceil($.busy / $.total * 100)`.
   */
  jsonEval?: string;
  /**
   * How several matches, or an array, become one number. Without it they are an error.
   */
  aggregator?: 'avg' | 'min' | 'max' | 'sum';
  /**
   * For a Pods metric, and required there: the port's number, or the name of a container port.
   */
  port?: string;
  /**
   * For a Pods metric. With `https`, a backend supplies the CA and the server name.
   */
  scheme: 'http' | 'https';
  /**
   * The path on each pod, by default `/`; or, for an External metric, a path under the backend's URL.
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
  /**
   * The limit for each request. Unset or 0, only `timeout` applies, which defaults to 15s here.
   */
  requestTimeout?: string;
  /**
   * The limit for opening each connection. Unset or 0, there is no separate one.
   */
  connectTimeout?: string;
}
