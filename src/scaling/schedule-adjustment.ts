import type { Catalog } from '../definitions/catalog.ts';
import type { Autoscaler, Binding, Mode } from '../definitions/definition.ts';
import { hasCode, type KubeClient, type RestMapper, resourcePath } from '../kube/client.ts';
import { leaderWrite } from '../kube/lease.ts';
import type { Json, V1Scale } from '../kube/objects.ts';
import type { EventRecorder, KubeEvent, Leadership } from '../kube/writers.ts';
import type { Clock } from '../support/clock.ts';
import { errorMessage } from '../support/errors.ts';
import type { Logger } from '../support/logger.ts';
import { toMilli } from '../values/guard.ts';
import { createSeriesEvaluator } from '../values/series.ts';

export interface AdjusterOptions {
  catalog: Pick<Catalog, 'getProblem' | 'getResolution'>;
  client: Pick<KubeClient, 'request'>;
  mapper: Pick<RestMapper, 'forKind'>;
  leadership: Pick<Leadership, 'isLeader'>;
  events: EventRecorder;
  clock: Clock;
  logger: Logger;
  /** The HPA controller's tolerance. */
  tolerance: number;
  /** The mode of autoscalers that have no mode annotation. */
  defaultMode: Mode;
}

interface Demand {
  binding: Binding;
  /** The value over the target, before it is rounded up. */
  replicas: number;
}

interface Adjustment {
  binding: Binding;
  from: number;
  to: number;
}

const PAUSE_AFTER_FAILURE_MS = 60_000;

function describeSchedule({ definition, subject }: Binding): string {
  return definition && subject.object ? definition.plan.description : `the schedule of ${subject.name}`;
}

/** Makes the increases that a schedule asks for and that the HPA, being within its tolerance, would never make. */
export class Adjuster {
  readonly #options: AdjusterOptions;
  readonly #pausedUntil = new WeakMap<Autoscaler, number>();

  constructor(options: AdjusterOptions) {
    this.#options = options;
  }

  /** Never rejects: a failure becomes an Event on the autoscaler. */
  async adjust(autoscaler: Autoscaler): Promise<void> {
    const { clock, logger } = this.#options;
    const adjustment = this.#findAdjustment(autoscaler);
    if (!adjustment || clock.monotonic() < (this.#pausedUntil.get(autoscaler) ?? 0)) return;
    const { binding, from, to } = adjustment;
    try {
      if (!(await this.#scale(autoscaler, adjustment))) return;
      logger.info(
        { namespace: autoscaler.namespace, autoscaler: autoscaler.name, from, to },
        'a schedule adjusted replicas',
      );
      this.#record(
        autoscaler,
        'Normal',
        'ScalingAdjusted',
        `${describeSchedule(binding)} adjusted replicas ${from} -> ${to}`,
      );
    } catch (error) {
      // Somebody else changed the scale first. The next round looks at it again.
      if (hasCode(error, 409)) return;
      this.#pausedUntil.set(autoscaler, clock.monotonic() + PAUSE_AFTER_FAILURE_MS);
      const cause = hasCode(error, 403)
        ? 'the adapter may not update the scale; grant it that (manifests/components/schedule-adjustment), or pass --schedule-adjustment=false'
        : errorMessage(error);
      this.#record(
        autoscaler,
        'Warning',
        'ScalingAdjustmentFailed',
        `${describeSchedule(binding)} asks for ${to} replicas, but ${cause}`,
      );
    }
  }

  #getDemand(binding: Binding): Demand | undefined {
    const { catalog, clock, defaultMode } = this.#options;
    const { definition, subject, targetValue, hold, mode = defaultMode } = binding;
    if (!definition?.plan.valueAt) return undefined;
    if (hold !== undefined || mode !== 'serve' || subject.targetType !== 'AverageValue' || !targetValue)
      return undefined;
    const { options } = definition;
    // With these keys, the HPA reads something other than the schedule's present value.
    if (options.perReplica || options.smoothing || catalog.getProblem(binding)) return undefined;
    const milli = createSeriesEvaluator(options)(definition.plan.valueAt(clock.now()), clock.monotonic(), 1);
    // The controller divides thousandths. In floating point, 2.1 / 0.3 would be just over 7.
    return milli === undefined ? undefined : { binding, replicas: Number(milli) / Number(toMilli(targetValue)) };
  }

  #findAdjustment(autoscaler: Autoscaler): Adjustment | undefined {
    const { kind, scaleUp, maxReplicas, status } = autoscaler;
    const from = status.currentReplicas;
    if (kind !== 'hpa' || from === 0 || scaleUp?.disabled) return undefined;
    const demands = this.#options.catalog
      .getResolution(autoscaler)
      .bindings.flatMap((binding) => this.#getDemand(binding) ?? []);
    const [highest] = demands.sort((a, b) => b.replicas - a.replicas);
    if (!highest) return undefined;
    const to = Math.min(Math.ceil(highest.replicas), maxReplicas);
    const ignoredByHpa = highest.replicas / from <= 1 + (scaleUp?.tolerance ?? this.#options.tolerance);
    return to > from && ignoredByHpa ? { binding: highest.binding, from, to } : undefined;
  }

  async #scale(autoscaler: Autoscaler, { from, to }: Adjustment): Promise<boolean> {
    const { client, mapper, leadership } = this.#options;
    const { apiVersion, kind, name } = autoscaler.target;
    const mapping = await mapper.forKind(apiVersion, kind);
    if (!mapping) return false;
    const path = resourcePath(mapping, autoscaler.namespace, name, 'scale');
    const scale = await client.request<Json<V1Scale>>({ path });
    // The HPA's status lags, and a hold may have come meanwhile. The resourceVersion guards against any later write.
    if (scale.spec?.replicas !== from || this.#findAdjustment(autoscaler)?.to !== to || !leadership.isLeader())
      return false;
    await client.request(leaderWrite({ method: 'PUT', path, body: { ...scale, spec: { replicas: to } } }));
    return true;
  }

  #record(
    { apiVersion, namespace, name, uid }: Autoscaler,
    type: KubeEvent['type'],
    reason: string,
    note: string,
  ): void {
    const regarding = { apiVersion, kind: 'HorizontalPodAutoscaler', namespace, name, uid };
    this.#options.events.record({ regarding, type, reason, action: 'Scale', note });
  }
}
