import type { Registry } from 'prom-client';
import type { MetricRequest, MetricsProvider } from '../api/provider.ts';
import type { Collector, CollectorServices, Subject } from '../collectors/collector.ts';
import type { CollectorFactory } from '../collectors/factory.ts';
import type { Catalog } from '../definitions/catalog.ts';
import type { Definer } from '../definitions/definer.ts';
import type { AlwaysActive, Autogenerator, BackendLookup, Mode, Step } from '../definitions/definition.ts';
import type { MetricDefinitions } from '../definitions/metric-definitions.ts';
import type { ValueView } from '../definitions/value-view.ts';
import type { KubeClient, RestMapper } from '../kube/client.ts';
import type { Namespace } from '../kube/namespaces.ts';
import type { Watch, Watcher } from '../kube/watch.ts';
import type { EventRecorder, Leadership, StatusWriter } from '../kube/writers.ts';
import type { Backend } from '../net/backend.ts';
import type { Environment } from '../support/environment.ts';
import type { MetricError } from '../support/errors.ts';
import type { Flag, Flags } from '../support/flags.ts';

/** Some flags and the parts that they configure. `serve` and `check` assemble the same list. */
export interface Feature {
  flags: readonly Flag[];
  /** Throws a UsageError for bad flags. */
  assemble(context: AssemblyContext): Assembly | Promise<Assembly>;
}

export interface AssemblyContext {
  flags: Flags;
  env: Environment;
  services: CollectorServices;
  watcher: Watcher;
  namespaces: Watch<Namespace>;
  /** The adapter's own. */
  namespace: string;
  /** Offers a source that a flag sets to `PlanContext.defaultBackend`. */
  setDefaultBackend(key: string, backend: Backend): void;
  backends: BackendLookup;
  metricDefinitions: MetricDefinitions;
  /** Resolves again, soon: the users of one metric name, one namespace, or all. Unchanged collections go on. */
  invalidate(this: void, namespace?: string, metricName?: string): void;
  /** Whether `--watch-namespaces` and `--namespace-selector` let the adapter serve a namespace. */
  admits(this: void, namespace: string): boolean;
  /** What every feature's Assembly offers. Not to be called before all have been assembled. */
  autogenerator(this: void, name: string): Autogenerator | undefined;
  advertises(this: void, subject: Subject): boolean;
}

export interface Assembly {
  collectors?: Collector[];
  /** Tried in the order of the features. */
  steps?: Step[];
  /** Always-active definitions. Read again after each `invalidate`. */
  standing?(): Iterable<AlwaysActive>;
  /** Watches whose first lists decide what metrics resolve to. */
  watches?: Watch<unknown>[];
  /** By the value of `--autogen-collector`. */
  autogenerators?: Record<string, Autogenerator>;
  /** Whether another adapter serves the metric, which autogeneration then leaves alone. */
  advertises?(subject: Subject): boolean;
  /** Resolves once its first discovery has been tried. `check` waits for it; `serve` does not. */
  settled?(): Promise<void>;
  /** What keeps it from working, once it has settled. Each fails a `check` of a cluster. */
  problems?(): MetricError[];
  /** Called by `serve` alone, before it listens. */
  serve?(runtime: Runtime): Serving;
  close?(): Promise<void> | void;
}

export interface Runtime {
  client: KubeClient;
  mapper: RestMapper;
  leadership: Leadership;
  events: EventRecorder;
  status: StatusWriter;
  registry: Registry;
  catalog: Catalog;
  values: ValueView;
  definer: Definer;
  factory: CollectorFactory;
  /** Whether the catalog surely holds every reference: each autoscaler watch is synced, healthy and resolved. */
  referencesKnown(): boolean;
  /** What the annotations choose for a request. A held metric is always `serve`. */
  getMode(request: MetricRequest): Mode | undefined;
}

export interface Serving {
  /** Later features wrap earlier ones. */
  wrapProvider?(inner: MetricsProvider): MetricsProvider;
  stop?(): Promise<void> | void;
}
