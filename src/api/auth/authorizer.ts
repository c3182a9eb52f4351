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

/** As the API server reads the same path, so that one RBAC rule serves both. */
function exactly({ group: { name: group }, version, request }: Target): Attributes {
  const { namespace, metric } = request;
  if (request.api === 'external') return { verb: 'list', group, version, namespace, resource: metric };
  const { resource, name } = request;
  if (resource === 'namespaces') return { verb: 'get', group, version, namespace, resource: 'metrics', name: metric };
  return { verb: 'get', group, version, namespace, resource, name, subresource: metric };
}

function everythingIn(namespace: string | undefined, { group }: Target): Attributes {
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
    const attributes = exactly(target);
    if (!this.#verdicts.has(cacheKey(caller, attributes))) caller.namesReviewed += 1;
    if (this.#takesWildcard(caller) && (await this.#allowsEverything(caller, target))) return;
    if (!(await this.#verdictOn(caller, attributes).get(caller.reviews))) throw forbidden(caller, attributes);
  }

  stop(): void {
    this.#reviewer.stop();
  }

  #hasCachedGrant(caller: Caller, target: Target): boolean {
    const now = this.#reviewer.policy.clock.monotonic();
    if (this.#takesWildcard(caller)) {
      if (caller.everything[target.group.api]?.peek(now)) return true;
      if (this.#verdicts.get(cacheKey(caller, everythingIn(target.request.namespace, target)))?.peek(now)) return true;
    }
    return this.#verdicts.get(cacheKey(caller, exactly(target)))?.peek(now) === true;
  }

  #takesWildcard({ namesReviewed, proxied, hasExceptions }: Caller): boolean {
    if (namesReviewed <= NAMES_BEFORE_WILDCARD || this.#wildcard === 'none') return false;
    return proxied || (this.#wildcard === 'all' && !hasExceptions);
  }

  async #allowsEverything(caller: Caller, target: Target): Promise<boolean> {
    const { api, namespace } = target.request;
    caller.everything[api] ??= this.#newVerdict(caller, everythingIn(undefined, target));
    try {
      const granted =
        (await caller.everything[api].get(caller.reviews)) ||
        (namespace !== undefined &&
          (await this.#verdictOn(caller, everythingIn(namespace, target)).get(caller.reviews)));
      return granted && this.#takesWildcard(caller);
    } catch {
      // The name itself may still have a grant within its grace period.
      return false;
    }
  }

  #verdictOn(caller: Caller, attributes: Attributes): Verdict<true> {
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
