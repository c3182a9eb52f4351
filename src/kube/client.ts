export interface KubeRequest {
  method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Already escaped; see `resourcePath`. */
  path: string;
  query?: Record<string, string | undefined>;
  /** Sent as JSON. */
  body?: unknown;
  /** Defaults to JSON, and to a merge patch for PATCH. */
  contentType?: string;
  accept?: string;
  /** For the whole exchange. Defaults to 30 s. */
  timeoutMs?: number;
  signal?: AbortSignal;
}

export interface KubeClient {
  readonly server: URL;
  /** The kubeconfig context's namespace, the pod's own, or "default". */
  readonly namespace: string;
  /** Rejects with a KubeError. Never retries. */
  request<T>(request: KubeRequest): Promise<T>;
  /** Calls back with each JSON line of a streamed answer, and settles when the stream ends. */
  stream(request: KubeRequest, onLine: (line: unknown) => void): Promise<void>;
  /** The current bearer token, where the credentials are one. */
  bearerToken(): Promise<string | undefined>;
  close(): void;
}

export class KubeError extends Error {
  /** The HTTP status, or 0 when no answer came. */
  readonly code: number;
  /** The Status reason, such as "AlreadyExists". */
  readonly reason: string;
  readonly retryAfterMs: number | undefined;

  constructor(code: number, reason: string, message: string, retryAfterMs?: number) {
    super(message);
    this.name = 'KubeError';
    this.code = code;
    this.reason = reason;
    this.retryAfterMs = retryAfterMs;
  }
}

export function hasCode(error: unknown, code: number): boolean {
  return error instanceof KubeError && error.code === code;
}

export interface ResourceAddress {
  group: string;
  version: string;
  plural: string;
}

/** `rest` is the object's name, then its subresource. */
export function resourcePath(resource: ResourceAddress, namespace?: string, ...rest: string[]): string {
  const root = resource.group === '' ? ['api'] : ['apis', resource.group];
  const scope = namespace ? ['namespaces', namespace] : [];
  return `/${[...root, resource.version, ...scope, resource.plural, ...rest].map(encodeURIComponent).join('/')}`;
}

export interface RestMapping extends ResourceAddress {
  kind: string;
  singular: string;
  namespaced: boolean;
}

/** Cached discovery. A miss asks again, at a limited rate, so that new CRDs are found. Rejects with a KubeError. */
export interface RestMapper {
  /** Prefers the given version, and falls back to the group's preferred one. */
  forKind(apiVersion: string, kind: string): Promise<RestMapping | undefined>;
  /** `name` is plural or singular. Without a group, the core group is tried first and then every other. */
  forResource(name: string, group?: string): Promise<RestMapping | undefined>;
}
