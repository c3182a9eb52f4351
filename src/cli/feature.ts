import type { Registry } from 'prom-client';
import type { MetricRequest, MetricsProvider } from '../api/provider.ts';
import type { Collector, CollectorServices, Subject } from '../collectors/collector.ts';
import type { Autogenerator, Mode, Step } from '../definitions/definition.ts';
import type { KubeClient, RestMapper } from '../kube/client.ts';
import type { Namespace } from '../kube/namespaces.ts';
import type { Watch, Watcher } from '../kube/watch.ts';
import type { EventRecorder, Leadership, StatusWriter } from '../kube/writers.ts';
import type { Backend } from '../net/backend.ts';
import type { Environment } from './command.ts';
import type { Flag, Flags } from './flags.ts';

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
  /** Resolves again, soon: the autoscalers of one namespace, or all. Unchanged Definitions keep their collections. */
  invalidate(namespace?: string): void;
}

export interface Assembly {
  collectors?: Collector[];
  /** Tried in the order of the features. */
  steps?: Step[];
  /** By the value of `--autogen-collector`. */
  autogenerators?: Record<string, Autogenerator>;
  /** Whether another adapter serves the metric, which autogeneration then leaves alone. */
  advertises?(subject: Subject): boolean;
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
  /** What the annotations choose for a request. A held metric is always `serve`. */
  modeOf(request: MetricRequest): Mode | undefined;
}

export interface Serving {
  /** Later features wrap earlier ones. */
  wrapProvider?(inner: MetricsProvider): MetricsProvider;
  stop?(): Promise<void> | void;
}
