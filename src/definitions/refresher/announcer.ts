import type { EventRecorder, KubeEvent } from '../../kube/writers.ts';
import type { Clock } from '../../support/clock.ts';
import type { Finding, Trouble } from './findings.ts';

/** The API server forgets an Event after an hour, so a lasting trouble is said again. */
const REPEAT_MS = 600_000;

const ACTIONS: Record<Trouble, string> = {
  InvalidConfiguration: 'Configure',
  SourceFailing: 'Collect',
  FallbackInForce: 'Serve',
  Held: 'Serve',
};

interface Announced {
  cause: string;
  event: KubeEvent;
  at: number;
}

function keyOf({ topic, regarding, health }: Finding): string {
  return `${regarding.uid ?? regarding.name} ${topic || (typeof health === 'object' && health.cause)}`;
}

/** Turns changes of health into Events. It remembers only what is in trouble. */
export class Announcer {
  readonly #events: EventRecorder;
  readonly #clock: Clock;
  readonly #troubles = new Map<string, Map<string, Announced>>();

  constructor(events: EventRecorder, clock: Clock) {
    this.#events = events;
    this.#clock = clock;
  }

  /** `findings` are all that the owner has now, so none forgets it. */
  update(owner: string, findings: readonly Finding[]): void {
    const before = this.#troubles.get(owner);
    const after = new Map<string, Announced>();
    for (const [key, finding] of new Map(findings.map((each) => [keyOf(each), each]))) {
      const announced = this.#announce(finding, before?.get(key));
      if (announced) after.set(key, announced);
    }
    if (after.size > 0) this.#troubles.set(owner, after);
    else this.#troubles.delete(owner);
  }

  clear(): void {
    this.#troubles.clear();
  }

  #announce({ topic, regarding, related, health }: Finding, earlier: Announced | undefined): Announced | undefined {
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
