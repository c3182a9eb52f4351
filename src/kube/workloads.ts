import pLimit from 'p-limit';
import type { Cancel } from '../support/clock.ts';
import { getOrCreate } from '../support/records.ts';
import { type ObjectRef, refKey } from './objects.ts';
import { Workload, type WorkloadOwner, type WorkloadServices, type WorkloadUser } from './workload.ts';

// Without a limit, every scale target would be read at once at start-up.
const MAX_BACKGROUND_READS = 16;

/** Shares one Workload among all who need a scale target. */
export class Workloads {
  /** Changes whenever some workload's pod selector does. */
  selectorEpoch = 0;
  readonly #services: WorkloadServices;
  readonly #byTarget = new Map<string, Workload>();
  readonly #owner: WorkloadOwner = {
    onSelectorChange: () => this.selectorEpoch++,
    enqueue: pLimit(MAX_BACKGROUND_READS),
  };

  constructor(services: WorkloadServices) {
    this.#services = services;
  }

  acquire(namespace: string, target: ObjectRef, user: WorkloadUser): { workload: Workload; release: Cancel } {
    const key = `${namespace}/${refKey(target)}`;
    const workload = getOrCreate(
      this.#byTarget,
      key,
      () => new Workload(this.#services, namespace, target, this.#owner),
    );
    workload.add(user);
    const release = (): void => {
      if (workload.remove(user)) this.#byTarget.delete(key);
    };
    return { workload, release };
  }
}
