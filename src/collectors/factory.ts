import { equalityLabels } from '../kube/selector.ts';
import { getOrCreate, own } from '../support/records.ts';
import type { Collector, Registration, Subject } from './collector.ts';

const DEFAULT = '';
const ANY_KIND = '';

function fold(name: string): string {
  return name.toLowerCase();
}

/** Whether a definition that names the collector outright may be used for this metric. */
export function canServe({ registrations }: Collector, { type, object }: Pick<Subject, 'type' | 'object'>): boolean {
  return registrations.some(
    (place) => place.type === type && (place.type !== 'Object' || !place.kind || place.kind === object?.kind),
  );
}

/** Knows every collector, and which one serves a metric. */
export class CollectorFactory {
  readonly #byName = new Map<string, Collector>();
  readonly #pods = new Map<string, Collector>();
  readonly #objectsByKind = new Map<string, Map<string, Collector>>();
  readonly #external = new Map<string, Collector>();
  readonly #legacyNames = new Set<string>();

  constructor(collectors: Iterable<Collector> = []) {
    for (const collector of collectors) this.register(collector);
  }

  /** Throws if another collector has the same name or one of the same registrations. */
  register(collector: Collector): void {
    const entries = collector.registrations.flatMap((place) => this.#findSlots(place));
    entries.push([this.#byName, collector.name]);
    for (const [table, name] of entries) {
      const rival = table.get(fold(name));
      if (!rival) continue;
      const place = name === DEFAULT ? 'a default place' : `the name "${name}"`;
      throw new Error(`collector "${collector.name}" wants ${place}, which "${rival.name}" has; rename one of them`);
    }
    for (const [table, name] of entries) table.set(fold(name), collector);
    for (const place of collector.registrations) {
      if (place.type === 'External') for (const name of place.legacyNames ?? []) this.#legacyNames.add(fold(name));
    }
  }

  #findSlots(place: Registration): [Map<string, Collector>, string][] {
    if (place.type === 'Pods') return [[this.#pods, place.name ?? DEFAULT]];
    if (place.type === 'External')
      return [place.name, ...(place.legacyNames ?? [])].map((name) => [this.#external, name]);
    return [
      [
        getOrCreate(this.#objectsByKind, place.kind ?? ANY_KIND, () => new Map<string, Collector>()),
        place.name ?? DEFAULT,
      ],
    ];
  }

  named(name: string): Collector | undefined {
    return this.#byName.get(fold(name));
  }

  all(): Collector[] {
    return [...this.#byName.values()];
  }

  #tableFor({ type, object }: Subject): Map<string, Collector> | undefined {
    if (type === 'Pods') return this.#pods;
    if (type === 'External') return this.#external;
    return this.#objectsByKind.get(object?.kind ?? ANY_KIND) ?? this.#objectsByKind.get(ANY_KIND);
  }

  #byTypeLabel({ selector }: Subject): Collector | undefined {
    return this.#external.get(fold(own(equalityLabels(selector), 'type') ?? ''));
  }

  /** `annotated` is the collector segment of the metric's annotations. */
  select(subject: Subject, annotated = DEFAULT): Collector | undefined {
    const table = this.#tableFor(subject);
    const named = table?.get(fold(annotated));
    if (subject.type !== 'External') return named ?? table?.get(DEFAULT);
    return this.#byTypeLabel(subject) ?? named ?? this.#external.get(fold(subject.name));
  }

  /** Returns whether a collector serves the metric even without annotations. A default for all kinds does not count. */
  claims(subject: Subject): boolean {
    if (subject.type === 'Pods') return false;
    if (subject.type === 'External')
      return Boolean(this.#byTypeLabel(subject)) || this.#legacyNames.has(fold(subject.name));
    return Boolean(subject.object?.kind && this.#objectsByKind.get(subject.object.kind)?.has(DEFAULT));
  }

  /** The collector segments that this metric's annotations may use. */
  namesFor(subject: Subject): string[] {
    return [...(this.#tableFor(subject)?.keys() ?? [])].filter((name) => name !== DEFAULT);
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.all().map(async (collector) => collector.close?.()));
  }
}
