import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Json, V1UserInfo } from '../../kube/objects.ts';
import type { Api } from '../groups.ts';
import type { AuthOptions } from './options.ts';
import { REVIEW_CONCURRENCY, type Verdict } from './review.ts';

export type User = Json<V1UserInfo, { username: string }>;

/** An authenticated identity, and what has been learnt of its rights. */
export interface Caller {
  /** Equal identities have equal keys. */
  readonly key: string;
  readonly user: User;
  /** It came through the API server, which has already authorized the very request. */
  readonly proxied: boolean;
  readonly isController: boolean;
  /** Each caller has its own queue, so that one caller's reviews never hold up another's. */
  readonly reviews: LimitFunction;
  /** Whether it may read every metric of an API, in every namespace. */
  readonly clusterWideVerdicts: Record<Api, Verdict<true> | undefined>;
  namesReviewed: number;
  /** An authorizer has denied it something outright, so a grant of "*" may have exceptions. */
  hasExceptions: boolean;
}

const MAX_CALLERS = 1024;
export const HPA_CONTROLLER_USER = 'system:serviceaccount:kube-system:horizontal-pod-autoscaler';
/** GKE's control plane also reads HPAs' metrics under this name. */
export const GKE_CONTROLLER_USER = 'system:vpa-recommender';
const CONTROLLER_USERS = [HPA_CONTROLLER_USER, GKE_CONTROLLER_USER, 'system:kube-controller-manager'];

/** Adds the group that the API server gives everyone, which the aggregator's own identities arrive without. */
function withDefaultGroup(user: User): User {
  const groups = user.groups ?? [];
  const hasDefault = groups.includes('system:authenticated') || groups.includes('system:unauthenticated');
  return hasDefault || user.username === 'system:anonymous'
    ? user
    : { ...user, groups: [...groups, 'system:authenticated'] };
}

/** Keeps one Caller for each identity, so that what is known of its rights outlasts a request. */
export class CallerCache {
  readonly #known = new LRUCache<string, Caller>({ max: MAX_CALLERS });
  readonly #controllerUsers: ReadonlySet<string>;
  readonly #controllerNameParts: readonly string[];

  constructor({ controllerUsers, controllerNameParts }: AuthOptions) {
    this.#controllerNameParts = controllerNameParts;
    this.#controllerUsers = new Set([...CONTROLLER_USERS, ...controllerUsers]);
  }

  get(user: User, proxied: boolean): Caller {
    const key = hash('sha256', JSON.stringify([user, proxied]), 'base64');
    const caller = this.#known.get(key) ?? {
      key,
      user: withDefaultGroup(user),
      proxied,
      isController:
        this.#controllerUsers.has(user.username) ||
        this.#controllerNameParts.some((part) => user.username.includes(part)),
      reviews: pLimit(REVIEW_CONCURRENCY),
      clusterWideVerdicts: { custom: undefined, external: undefined },
      namesReviewed: 0,
      hasExceptions: false,
    };
    this.#known.set(key, caller);
    return caller;
  }
}
