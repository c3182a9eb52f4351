import type { EventRecorder, KubeEvent } from '../kube/writers.ts';
import type { Clock } from '../support/clock.ts';
import type { Finding, WarningReason } from './findings.ts';

/** The API server forgets an Event after an hour, so the Event of a lasting problem is repeated. */
const REPEAT_MS = 600_000;

const ACTIONS: Record<WarningReason, string> = {
  InvalidConfiguration: 'Configure',
  SourceFailing: 'Collect',
  FallbackInForce: 'Serve',
  Held: 'Serve',
};

interface ReportedEvent {
  cause: string;
  event: KubeEvent;
  at: number;
}

function findingKey({ topic, regarding, health }: Finding): string {
  return `${regarding.uid ?? regarding.name} ${topic || (typeof health === 'object' && health.cause)}`;
}

/** Turns changes of health into Events. It remembers only what is unhealthy. */
export class EventReporter {
  readonly #events: EventRecorder;
  readonly #clock: Clock;
  readonly #reported = new Map<string, Map<string, ReportedEvent>>();

  constructor(events: EventRecorder, clock: Clock) {
    this.#events = events;
    this.#clock = clock;
  }

  /** Replaces all of the owner's findings, so an empty list forgets the owner. */
  update(owner: string, findings: readonly Finding[]): void {
    const before = this.#reported.get(owner);
    const after = new Map<string, ReportedEvent>();
    for (const [key, finding] of new Map(findings.map((each) => [findingKey(each), each]))) {
      const reported = this.#report(finding, before?.get(key));
      if (reported) after.set(key, reported);
    }
    if (after.size > 0) this.#reported.set(owner, after);
    else this.#reported.delete(owner);
  }

  clear(): void {
    this.#reported.clear();
  }

  #report(
    { topic, regarding, related, health }: Finding,
    previous: ReportedEvent | undefined,
  ): ReportedEvent | undefined {
    if (health === 'unknown') return previous;
    if (health === 'healthy') {
      if (!previous) return undefined;
      const held = previous.event.reason === 'Held';
      const [reason, note] = held
        ? ['Released', `${topic} is no longer held`]
        : ['Recovered', `${topic} has a fresh value`];
      this.#events.record({ regarding, related, type: 'Normal', reason, action: previous.event.action, note });
      return undefined;
    }
    const { reason, cause, detail } = health;
    const now = this.#clock.monotonic();
    const isSameProblem = previous?.event.reason === reason && previous.cause === cause;
    if (isSameProblem && now - previous.at < REPEAT_MS) return previous;
    const note = topic ? `${topic}: ${detail}` : detail;
    const event: KubeEvent = isSameProblem
      ? previous.event
      : { regarding, related, type: 'Warning', reason, action: ACTIONS[reason], note };
    this.#events.record(event);
    return { cause, event, at: now };
  }
}
