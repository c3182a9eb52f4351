import type { EventRecorder, KubeEvent } from '../kube/writers.ts';
import type { Clock } from '../support/clock.ts';
import type { Finding, WarningReason } from './findings.ts';

/** The API server forgets an Event after an hour, so a lasting trouble is said again. */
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

/** Turns changes of health into Events. It remembers only what is in trouble. */
export class EventReporter {
  readonly #events: EventRecorder;
  readonly #clock: Clock;
  readonly #reported = new Map<string, Map<string, ReportedEvent>>();

  constructor(events: EventRecorder, clock: Clock) {
    this.#events = events;
    this.#clock = clock;
  }

  /** `findings` are all that the owner has now, so none forgets it. */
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
    earlier: ReportedEvent | undefined,
  ): ReportedEvent | undefined {
    if (health === 'unknown') return earlier;
    if (health === 'well') {
      if (!earlier) return undefined;
      const held = earlier.event.reason === 'Held';
      const [reason, note] = held
        ? ['Released', `${topic} is no longer held`]
        : ['Recovered', `${topic} has a fresh value`];
      this.#events.record({ regarding, related, type: 'Normal', reason, action: earlier.event.action, note });
      return undefined;
    }
    const { trouble: reason, cause, detail } = health;
    const now = this.#clock.monotonic();
    const lasting = earlier?.event.reason === reason && earlier.cause === cause;
    if (lasting && now - earlier.at < REPEAT_MS) return earlier;
    const note = topic ? `${topic}: ${detail}` : detail;
    const event: KubeEvent = lasting
      ? earlier.event
      : { regarding, related, type: 'Warning', reason, action: ACTIONS[reason], note };
    this.#events.record(event);
    return { cause, event, at: now };
  }
}
