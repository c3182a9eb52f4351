import type { Answer, MetricRequest } from '../api/provider.ts';
import { type Collection, NOT_COLLECTED } from '../collection/collection.ts';
import type { Pipeline, Value } from '../collection/pipeline.ts';
import { FIRST_WAIT_MS, type Store } from '../collection/store.ts';
import { distinctReaders } from '../definitions/binding-index.ts';
import type { Binding, Definition } from '../definitions/definition.ts';
import { perList } from '../definitions/per-list.ts';
import { MissingTarget } from '../kube/scale.ts';
import { type Clock, within } from '../support/clock.ts';
import { invalidConfiguration, MetricError } from '../support/errors.ts';
import { type Attachment, type Attachments, compounds } from './attachments.ts';
import { type Group, groupRefusal } from './groups.ts';
import { eligiblePods, type ItemValue, isRequested, toItems, toPlainValues, toPodValues } from './items.ts';
import { podsReadAt } from './pods-read-at.ts';
import {
  mayScaleDown,
  mayScaleDownByStatus,
  measurablePods,
  replicaDivisor,
  type TargetState,
  valueForReplicas,
} from './replica-math.ts';

export interface AnswererOptions {
  attachments: Attachments;
  store: Store;
  clock: Clock;
  onServed?(ageSeconds: number): void;
  onFallback?(): void;
}

/** One read of one group. `binding` stands for them all, as they are configured alike. */
interface Read {
  request: MetricRequest;
  group: Group;
  binding: Binding;
  definition: Definition;
  attachment: Attachment;
  pipeline: Pipeline;
  collection: Collection;
}

/** Past this many readers, a read does not ask the API server for each one's size. */
const MAX_SCALES_READ = 8;

/** Makes the answer for one group of Bindings. Failures are MetricErrors, thrown or rejected. */
export class Answerer {
  readonly #options: AnswererOptions;
  readonly #groupRefusal = perList(groupRefusal);
  readonly #distinctReaders = perList(distinctReaders);
  // With `per-replica`, the value is a total that each read divides afresh, so it cannot compound.
  readonly #compounding = perList((group: Group) =>
    group.filter((binding) => compounds(binding) && !binding.definition?.options.perReplica),
  );

  constructor(options: AnswererOptions) {
    this.#options = options;
  }

  /** Undefined when nothing here claims the group. */
  answer(group: Group, request: MetricRequest): Answer | Promise<Answer> | undefined {
    const { attachments, store, clock } = this.#options;
    const refusal = this.#groupRefusal(group);
    if (refusal) throw refusal;
    const [binding] = group;
    const attachment = binding && attachments.of(binding);
    if (!binding?.definition || !attachment?.pipeline) return undefined;
    const { pipeline, workload } = attachment;
    const { collection } = pipeline;
    store.noteRead(collection, clock.monotonic());
    const read = { request, group, binding, definition: binding.definition, attachment, pipeline, collection };
    if (!collection.isPending && !workload?.isLoading) return this.#answerFromMemory(read);
    const first = Promise.all([collection.isPending && store.firstResult(collection), workload?.loaded()]);
    return within(clock, FIRST_WAIT_MS, first).then(() => this.#answerFromMemory(read));
  }

  #answerFromMemory(read: Read): Answer | Promise<Answer> {
    const { pipeline, collection, definition, attachment } = read;
    const now = this.#options.clock.monotonic();
    // The definition was edited or deleted while this read waited.
    if (pipeline.users === 0) throw NOT_COLLECTED;
    const cached = this.#cached(read, now);
    if (cached) return cached;
    const value = pipeline.valueFor(definition.options, now);
    if (value instanceof MetricError) return this.#handleFailure(read, value, now);
    this.#refuseCompounding(read, value, now);
    this.#options.onServed?.((now - value.measuredAt) / 1000);
    const entries = this.#entries(read, value);
    const capped = value.sample.kind === 'value' && value.sample.replicaCap !== undefined;
    const guardReason = this.#scaleDownGuard(read, value);
    if (definition.options.perReplica || capped || guardReason)
      return this.#answerForSize(read, value, entries, guardReason);
    const answer = this.#toAnswer(read, entries, value.timestamp);
    if (collection.result && this.#isCacheable(read)) {
      // A pod that comes of age changes the answer without any event.
      const validUntil = Math.min(value.expiresAt, definition.options.minPodReadyAgeMs ? now + 500 : Infinity);
      attachment.cached = {
        answer,
        result: collection.result,
        epoch: this.#options.attachments.epoch,
        podsVersion: attachment.workload?.version,
        validUntil,
      };
    }
    return answer;
  }

  /** A Pods answer is cut to fit its request, unless that is the controller's own. */
  #isCacheable({ request, binding, attachment, collection }: Read): boolean {
    if (request.api === 'external' || binding.subject.type !== 'Pods') return true;
    const { workload } = attachment;
    if (!workload || workload.podsProblem || !collection.result) return false;
    if (workload.departedAt > podsReadAt(collection, collection.result)) return false;
    return request.name === '*' && request.objectSelectorText === workload.scale?.selectorText;
  }

  #cached(read: Read, now: number): Answer | undefined {
    const { cached, workload } = read.attachment;
    if (!cached || cached.result !== read.collection.result || now > cached.validUntil) return undefined;
    if (cached.epoch !== this.#options.attachments.epoch || cached.podsVersion !== workload?.version) return undefined;
    if (read.collection.isStalled(now) || !this.#isCacheable(read)) return undefined;
    this.#options.onServed?.((now - cached.result.measuredAt) / 1000);
    return cached.answer;
  }

  #refuseCompounding({ group, collection }: Read, value: Value, now: number): void {
    const isStalled = collection.isStalled(now);
    // A source that dates its samples always lags a little, which is held against it only once it fails.
    const since = isStalled ? Math.min(value.askedAt, value.measuredAt) : value.askedAt;
    const rescaledSince = ({ autoscaler }: Binding): boolean => (autoscaler?.status.rescaledAt ?? -Infinity) > since;
    if (!this.#compounding(group).some(rescaledSince)) return;
    const cause = 'the value is from before the last rescale and would compound';
    if (!isStalled)
      throw new MetricError('NotReady', cause, 'wait for the next collection, or use an AverageValue target');
    const { what, fix } = collection.failure ?? { what: 'the source is slow to answer', fix: 'check that it is up' };
    throw new MetricError('Stale', `${cause}, and its refresh has failed: ${what}`, fix);
  }

  #entries({ request, binding, attachment: { workload } }: Read, { sample }: Value): ItemValue[] {
    if (binding.subject.type !== 'Pods' || request.api !== 'custom' || !workload) return toPlainValues(sample, binding);
    const entries = toPodValues(sample, eligiblePods(binding, workload.pods(), this.#options.clock.now()));
    if (entries.length > 0) return entries.filter((entry) => isRequested(entry, request));
    const fix = 'check that its pods are ready, and that the source names each by its pod name';
    throw new MetricError('EmptyResult', `no live pod of ${workload.description} has a value`, fix);
  }

  /** Why the value is good enough to scale up on, but not down. */
  #scaleDownGuard({ request, binding, attachment, collection }: Read, value: Value): string | undefined {
    if (value.sample.provisional) return 'its window is not covered yet';
    const podLeft =
      binding.subject.type === 'Pods' && (attachment.workload?.departedAt ?? -Infinity) > podsReadAt(collection, value);
    return podLeft && request.fromController
      ? 'a pod has left since it was collected, and the others now carry its load'
      : undefined;
  }

  async #readTargetState(binding: Binding): Promise<TargetState> {
    const workload = this.#options.attachments.followWorkload(binding);
    if (!workload)
      throw invalidConfiguration(
        "the value depends on a scale target's size, and there is none",
        'read it through an autoscaler',
      );
    const load = async (): Promise<TargetState> => {
      const scale = await workload.freshScale();
      await workload.loaded();
      // The controller itself counts pods only for these.
      return { scale, pods: compounds(binding) || !workload.podsProblem ? workload.pods() : [] };
    };
    const state = await within(this.#options.clock, FIRST_WAIT_MS, load());
    if (state) return state;
    throw new MetricError(
      'NotReady',
      `the size of ${workload.description} is not known`,
      'check the Kubernetes API server',
    );
  }

  async #answerForSize(
    read: Read,
    { sample, timestamp }: Value,
    raw: ItemValue[],
    guardReason: string | undefined,
  ): Promise<Answer> {
    const { group, binding, definition } = read;
    const divisor = definition.options.perReplica ? replicaDivisor(await this.#readTargetState(binding)) : 1;
    const cap = sample.kind === 'value' ? await this.#cap(group, sample.replicaCap) : Infinity;
    const entries = raw.map((entry) => ({ ...entry, value: Math.min(entry.value / divisor, cap) }));
    const values = entries.map(({ value }) => value);
    if (guardReason && (await this.#mayScaleAnyDown(values, group))) {
      throw new MetricError(
        'NotReady',
        `the value would scale down, but ${guardReason}`,
        'wait; scaling down resumes by itself',
      );
    }
    return this.#toAnswer(read, entries, timestamp);
  }

  async #mayScaleAnyDown(values: readonly number[], group: Group): Promise<boolean> {
    if (group.length > MAX_SCALES_READ) return group.some((reader) => mayScaleDownByStatus(values, reader));
    const verdicts = group.map(async (reader) => {
      if (!reader.autoscaler) return false;
      try {
        return mayScaleDown(values, reader, await this.#readTargetState(reader));
      } catch (error) {
        if (error instanceof MissingTarget) return false;
        throw error;
      }
    });
    return (await Promise.all(verdicts)).includes(true);
  }

  /** The most that the value may be if it is to ask for no more than `replicas`. Of several readers, the most generous decides. */
  async #cap(group: Group, replicas: number | undefined): Promise<number> {
    if (replicas === undefined) return Infinity;
    const caps = group.map(async (reader) => {
      if (!reader.targetValue) return Infinity;
      if (!compounds(reader)) return replicas * reader.targetValue;
      return valueForReplicas(replicas, reader, await this.#readTargetState(reader))?.value ?? Infinity;
    });
    return Math.max(...(await Promise.all(caps)));
  }

  #handleFailure(read: Read, error: MetricError, now: number): Promise<Answer> {
    const replicas = read.definition.options.fallbackReplicas;
    if (replicas === undefined || !read.binding.autoscaler) throw error;
    if (!read.pipeline.isOverdue(now)) throw error;
    return this.#answerWithFallback(read, replicas, error);
  }

  async #answerWithFallback(read: Read, replicas: number, error: MetricError): Promise<Answer> {
    const { binding, request } = read;
    const state = await this.#readTargetState(binding).catch(() => Promise.reject(error));
    const reached = valueForReplicas(replicas, binding, state);
    if (!reached || reached.replicas <= state.scale.specReplicas) throw error;
    this.#options.onFallback?.();
    const { value } = reached;
    const pods = measurablePods(state.pods).map((pod) => ({ value, pod }));
    const entries =
      binding.subject.type === 'Pods' && request.api === 'custom'
        ? pods.filter((entry) => isRequested(entry, request))
        : [{ value }];
    return this.#toAnswer(read, entries, this.#options.clock.now());
  }

  #toAnswer({ binding, group, attachment }: Read, entries: ItemValue[], timestamp: number): Answer {
    const readers = this.#distinctReaders(group);
    return { items: toItems(entries, { binding, group: readers, timestamp, mapping: attachment.mapping }) };
  }
}
