import type { Catalog } from '../definitions/catalog.ts';
import type { Autoscaler, Binding, Mode } from '../definitions/definition.ts';
import { SCALING_SCHEDULE } from '../integrations/kube-metrics-adapter/scaling-schedule.ts';
import { hasCode, type KubeClient, type RestMapper, resourcePath } from '../kube/client.ts';
import { leaderWrite } from '../kube/lease.ts';
import type { EventRecorder, KubeEvent, Leadership } from '../kube/writers.ts';
import { SCHEDULE } from '../sources/schedule/collector.ts';
import { evaluate, type Timetable } from '../sources/schedule/timetable.ts';
import type { Clock } from '../support/clock.ts';
import { errorMessage } from '../support/errors.ts';
import type { Logger } from '../support/logger.ts';
import { shapeValue } from '../values/shape.ts';

export interface AdjusterOptions {
  catalog: Pick<Catalog, 'getProblem' | 'getResolution'>;
  client: Pick<KubeClient, 'request'>;
  mapper: Pick<RestMapper, 'forKind'>;
  leadership: Pick<Leadership, 'isLeader'>;
  events: EventRecorder;
  clock: Clock;
  logger: Logger;
  /** The HPA controller's own. */
  tolerance: number;
  /** Of autoscalers that have no mode annotation. */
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
  return definition?.collector === SCALING_SCHEDULE ? definition.plan.description : `the schedule of ${subject.name}`;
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
    const adjustment = this.#due(autoscaler);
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
      // Somebody else wrote first, and the next round sees what.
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
    if (definition?.collector !== SCHEDULE && definition?.collector !== SCALING_SCHEDULE) return undefined;
    if (hold !== undefined || mode !== 'serve' || subject.targetType !== 'AverageValue' || !targetValue)
      return undefined;
    // With these the HPA reads something other than the timetable's present value.
    if (definition.options.perReplica || definition.options.smoothing || catalog.getProblem(binding)) return undefined;
    const value = shapeValue(evaluate(definition.plan.request as Timetable, clock.now()).value, definition.options);
    // In thousandths, as the controller reads them: 2.1 / 0.3 is just over 7.
    return { binding, replicas: Math.round(value * 1000) / Math.round(targetValue * 1000) };
  }

  #due(autoscaler: Autoscaler): Adjustment | undefined {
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
    const scale = await client.request<{ spec?: { replicas?: number } }>({ path });
    // The HPA's status lags, and a hold may have come meanwhile. The resourceVersion guards against any later write.
    if (scale.spec?.replicas !== from || this.#due(autoscaler)?.to !== to || !leadership.isLeader()) return false;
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
