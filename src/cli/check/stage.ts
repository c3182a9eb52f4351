import { HPAS, WPAS } from '../../definitions/autoscalers.ts';
import { outcomesOf } from '../../definitions/binding-index.ts';
import type { Autoscaler, Binding, Origin } from '../../definitions/definition.ts';
import { titleOf } from '../../kube/names.ts';
import { silentLogger } from '../../support/logger.ts';
import { type Assembled, type AssembleOptions, assemble } from '../assemble.ts';
import type { Io } from '../command.ts';
import type { Entry } from './entry.ts';
import { EntryWatcher } from './entry-watcher.ts';
import type { Findings } from './findings.ts';

export interface StageOptions extends Omit<AssembleOptions, 'env' | 'clock' | 'logger' | 'watcher' | 'kube'> {
  io: Pick<Io, 'env' | 'clock'>;
  kube?: AssembleOptions['kube'];
  findings: Findings;
}

/** The server's own parts, put together over a fixed set of objects. */
export class Stage implements AsyncDisposable {
  readonly assembled: Assembled;
  readonly watcher: EntryWatcher;
  readonly findings: Findings;
  entries: readonly Entry[] = [];
  #byTitle = new Map<string, Entry>();

  static async open({ io: { env, clock }, findings, kube, ...options }: StageOptions): Promise<Stage> {
    const watcher = new EntryWatcher();
    const assembled = await assemble({ ...options, env, clock, kube, watcher, logger: silentLogger });
    await Promise.all(assembled.assemblies.map(async (assembly) => assembly.settled?.()));
    return new Stage(assembled, watcher, findings);
  }

  private constructor(assembled: Assembled, watcher: EntryWatcher, findings: Findings) {
    this.assembled = assembled;
    this.watcher = watcher;
    this.findings = findings;
  }

  /** Resolves every metric. Call it once, after the autoscalers' watches have been started. */
  load(entries: readonly Entry[]): void {
    this.entries = entries;
    this.#byTitle = new Map(entries.map((entry) => [titleOf(entry), entry]));
    this.watcher.deliver(entries, (entry) => {
      const fix = 'check the types of its fields, and quote numbers that stand for text';
      this.findings.error(entry, [], 'the adapter cannot read this object', fix);
    });
    this.assembled.catalog.flush();
  }

  titled(title: string | undefined): Entry | undefined {
    return this.#byTitle.get(title ?? '');
  }

  find(kind: string, namespace: string, name: string): Entry | undefined {
    return this.titled(titleOf({ kind, namespace, name }));
  }

  entryOf({ kind, namespace, name }: Autoscaler): Entry | undefined {
    return this.find((kind === 'hpa' ? HPAS : WPAS).kind, namespace, name);
  }

  /** The MetricDefinition or DatadogMetric that an origin names. */
  definitionOf(namespace: string, origin: Origin | undefined): Entry | undefined {
    return origin && this.find(origin.kind, namespace, origin.name);
  }

  /** The schedule, or whatever else among the objects, that an Object metric describes. */
  describedBy({ subject: { namespace, object } }: Binding): Entry | undefined {
    return object && (this.find(object.kind, namespace, object.name) ?? this.find(object.kind, '', object.name));
  }

  /** Whether a metric, and every object that it draws on, is free of errors. */
  isSound(binding: Binding): boolean {
    const drawnOn = [...outcomesOf(binding)].flatMap(({ origin, definition }) => [
      this.definitionOf(binding.subject.namespace, origin),
      this.titled(definition?.plan.backend?.name),
    ]);
    const isFailed = [...drawnOn, this.describedBy(binding)].some((entry) => this.findings.hasErrors(entry));
    return !isFailed && !this.assembled.catalog.problemOf(binding);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.assembled.close();
  }
}
