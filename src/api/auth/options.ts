/** The headers in which a front proxy names its user, in lower case. */
export interface ProxyHeaders {
  username: readonly string[];
  uid: readonly string[];
  group: readonly string[];
  extraPrefixes: readonly string[];
}

export interface AuthOptions {
  /** Replaces the cluster's client CA. */
  clientCaFile?: string;
  /** Replaces the cluster's front-proxy settings. */
  frontProxy?: { caFile: string; allowedNames: readonly string[]; headers: ProxyHeaders };
  /** Leaves `extension-apiserver-authentication` unread. */
  skipLookup: boolean;
  /** Counts as ready although that ConfigMap cannot be read. */
  tolerateLookupFailure: boolean;
  tokenTtlMs: number;
  allowedTtlMs: number;
  deniedTtlMs: number;
  /** How long past its TTL a grant still counts while reviews cannot be made. */
  graceMs: number;
  /** For which callers one review of "*" may stand for every name. */
  wildcard: 'all' | 'proxied' | 'none';
  /** The names under which the HPA controller reads, beyond the well-known ones. */
  controllerUsers: readonly string[];
  /** A user whose name contains one of these is the controller of another kind of autoscaler. */
  controllerNameParts: readonly string[];
}

export const DEFAULT_AUTH: AuthOptions = {
  skipLookup: false,
  tolerateLookupFailure: false,
  tokenTtlMs: 10_000,
  allowedTtlMs: 10_000,
  deniedTtlMs: 10_000,
  graceMs: 300_000,
  wildcard: 'all',
  controllerUsers: [],
  controllerNameParts: [],
};
