// Generated from schemas/collectors/skipper.json by "npm run generate".

/**
 * Requests per second that skipper serves for the hosts of an Ingress or a RouteGroup, read from Prometheus. It is an Object metric whose name begins with `requests-per-second`, and needs `--skipper-ingress-metrics` or `--skipper-routegroup-metrics`. A Value target gets the rate per replica.
 */
export interface SkipperConfig {
  /**
   * The traffic backend whose share of the requests counts. It is required once the object splits its traffic. The metric name `requests-per-second,<backend>` means the same.
   */
  backend?: string;
  /**
   * The percentage of the hosts' requests that counts, in place of the object's own weights. Those are relative, as in skipper: 3 and 1 mean 75% and 25%, and all zero means equal shares.
   */
  weight?: number;
}
