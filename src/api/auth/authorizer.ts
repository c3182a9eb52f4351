import { LRUCache } from 'lru-cache';
import type { KubeClient } from '../../kube/client.ts';
import type { Json, V1ResourceAttributes, V1SubjectAccessReview } from '../../kube/objects.ts';
import type { Clock } from '../../support/clock.ts';
import type { Logger } from '../../support/logger.ts';
import { StatusError } from '../status.ts';
import type { Target } from '../target.ts';
import type { Caller } from './caller.ts';
import type { AuthOptions } from './options.ts';
import { Reviewer, Verdict } from './review.ts';

type Attributes = Json<V1ResourceAttributes, { verb: string; group: string; version: string; resource: string }>;

export const MAX_VERDICTS = 10_000;
/** A caller's first few names are reviewed one by one. */
export const NAMES_BEFORE_WILDCARD = 8;

/** These are the attributes that the API server gives the same path, so that one RBAC rule serves both. */
function exactAttributes({ group: { name: group }, version, request }: Target): Attributes {
  const { namespace, metric } = request;
  if (request.api === 'external') return { verb: 'list', group, version, namespace, resource: metric };
  const { resource, name } = request;
  if (resource === 'namespaces') return { verb: 'get', group, version, namespace, resource: 'metrics', name: metric };
  return { verb: 'get', group, version, namespace, resource, name, subresource: metric };
}

function wildcardAttributes(namespace: string | undefined, { group }: Target): Attributes {
  return { verb: group.api === 'external' ? 'list' : 'get', group: group.name, version: '*', namespace, resource: '*' };
}

function cacheKey(caller: Caller, { group, version, namespace, resource, name, subresource }: Attributes): string {
  return [caller.key, group, version, namespace, resource, name, subresource].join('/');
}

function forbidden({ user }: Caller, { verb, group, namespace, resource, subresource }: Attributes): StatusError {
  const what = `resource "${subresource ? `${resource}/${subresource}` : resource}" in API group "${group}"`;
  const where = namespace ? `in the namespace "${namespace}"` : 'at the cluster scope';
  return new StatusError(403, `User "${user.username}" cannot ${verb} ${what} ${where}; grant it with a role`);
}

/** Decides reads by SubjectAccessReview. A caller that reads many names is asked about "*" instead of about each. */
export class Authorizer {
  readonly #reviewer: Reviewer;
  readonly #wildcard: AuthOptions['wildcard'];
  readonly #verdicts = new LRUCache<string, Verdict<true>>({
    maxSize: MAX_VERDICTS * 400,
    sizeCalculation: (_verdict, key) => Math.max(key.length * 2, 400),
  });

  constructor(auth: AuthOptions, services: { client: KubeClient; clock: Clock; logger: Logger }) {
    this.#wildcard = auth.wildcard;
    this.#reviewer = new Reviewer({
      ...services,
      resource: { apiVersion: 'authorization.k8s.io/v1', kind: 'SubjectAccessReview' },
      grantedTtlMs: auth.allowedTtlMs,
      refusedTtlMs: auth.deniedTtlMs,
      graceMs: auth.graceMs,
    });
  }

  /** Rejects with a StatusError. */
  async authorize(caller: Caller, target: Target): Promise<void> {
    if (this.#hasCachedGrant(caller, target)) return;
    const attributes = exactAttributes(target);
    if (!this.#verdicts.has(cacheKey(caller, attributes))) caller.namesReviewed += 1;
    if (this.#mayUseWildcard(caller) && (await this.#hasWildcardGrant(caller, target))) return;
    if (!(await this.#getVerdict(caller, attributes).get(caller.reviews))) throw forbidden(caller, attributes);
  }

  stop(): void {
    this.#reviewer.stop();
  }

  #hasCachedGrant(caller: Caller, target: Target): boolean {
    const now = this.#reviewer.policy.clock.monotonic();
    if (this.#mayUseWildcard(caller)) {
      if (caller.clusterWideVerdicts[target.group.api]?.peek(now)) return true;
      if (this.#verdicts.get(cacheKey(caller, wildcardAttributes(target.request.namespace, target)))?.peek(now))
        return true;
    }
    return this.#verdicts.get(cacheKey(caller, exactAttributes(target)))?.peek(now) === true;
  }

  #mayUseWildcard({ namesReviewed, proxied, hasExceptions }: Caller): boolean {
    if (namesReviewed <= NAMES_BEFORE_WILDCARD || this.#wildcard === 'none') return false;
    return proxied || (this.#wildcard === 'all' && !hasExceptions);
  }

  async #hasWildcardGrant(caller: Caller, target: Target): Promise<boolean> {
    const { api, namespace } = target.request;
    caller.clusterWideVerdicts[api] ??= this.#newVerdict(caller, wildcardAttributes(undefined, target));
    try {
      const granted =
        (await caller.clusterWideVerdicts[api].get(caller.reviews)) ||
        (namespace !== undefined &&
          (await this.#getVerdict(caller, wildcardAttributes(namespace, target)).get(caller.reviews)));
      return granted && this.#mayUseWildcard(caller);
    } catch {
      // The name itself may still have a grant within its grace period.
      return false;
    }
  }

  #getVerdict(caller: Caller, attributes: Attributes): Verdict<true> {
    const key = cacheKey(caller, attributes);
    const verdict = this.#verdicts.get(key) ?? this.#newVerdict(caller, attributes);
    this.#verdicts.set(key, verdict);
    return verdict;
  }

  #newVerdict(caller: Caller, resourceAttributes: Attributes): Verdict<true> {
    const { username: user, uid, groups, extra } = caller.user;
    return new Verdict<true>(this.#reviewer, async () => {
      const spec = { user, uid, groups, extra, resourceAttributes };
      const { allowed, denied } = await this.#reviewer.post<Json<V1SubjectAccessReview>>(spec);
      if (denied) caller.hasExceptions = true;
      return allowed === true && !denied;
    });
  }
}
