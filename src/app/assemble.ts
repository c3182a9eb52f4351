import { isDeepStrictEqual } from 'node:util';
import { CollectorFactory } from '../collectors/factory.ts';
import { annotationStep } from '../definitions/annotations.ts';
import { type AutoscalerListener, watchAutoscalers } from '../definitions/autoscalers.ts';
import { Catalog } from '../definitions/catalog.ts';
import { Definer } from '../definitions/definer.ts';
import type { Autoscaler, BackendLookup, Step } from '../definitions/definition.ts';
import { MetricDefinitions } from '../definitions/metric-definitions.ts';
import { Resolver } from '../definitions/resolver.ts';
import type { KubeClient } from '../kube/client.ts';
import { NAMESPACES, type Namespace, trimNamespace } from '../kube/namespaces.ts';
import { matchesSelector } from '../kube/selector.ts';
import type { Watch, Watcher } from '../kube/watch.ts';
import type { EgressOptions } from '../net/egress.ts';
import type { Clock } from '../support/clock.ts';
import type { Environment } from '../support/environment.ts';
import { errorMessage } from '../support/errors.ts';
import { type Flag, type Flags, UsageError } from '../support/flags.ts';
import type { Logger } from '../support/logger.ts';
import { own } from '../support/records.ts';
import type { Assembly, AssemblyContext } from './feature.ts';
import { FEATURES } from './features/index.ts';
import { assembleNetwork, type Network, networkFlags } from './network.ts';
import { readResolutionOptions, resolutionFlags } from './resolution-flags.ts';

/** Every flag that decides what a metric resolves to. */
export const assemblyFlags: readonly Flag[] = [
  ...resolutionFlags,
  ...networkFlags,
  ...FEATURES.flatMap(({ flags }) => flags),
];

export interface AssembleOptions {
  flags: Flags;
  env: Environment;
  clock: Clock;
  logger: Logger;
  watcher: Watcher;
  kube: KubeClient | undefined;
  /** The adapter's own. */
  namespace: string;
  allowLoopback?: boolean;
  resolveName?: EgressOptions['resolveName'];
  /** Lets `check` stand in for sources that only the cluster knows. */
  wrapBackends?(this: void, real: BackendLookup): BackendLookup;
}

/** All that turns objects into Definitions, which `serve` and `check` share. */
export interface Assembled {
  factory: CollectorFactory;
  definer: Definer;
  resolver: Resolver;
  catalog: Catalog;
  metricDefinitions: MetricDefinitions;
  namespaces: Watch<Namespace>;
  network: Network;
  assemblies: readonly Assembly[];
  admits(this: void, namespace: string): boolean;
  /** Whether `admits` goes by namespaces' labels. */
  selectsNamespaces: boolean;
  /** Starts to feed the catalog. Subscribe to it first. */
  watchAutoscalers(onRescale?: (autoscaler: Autoscaler) => void): AutoscalerWatches;
  /** The other watches whose first lists decide what metrics resolve to. */
  watches: readonly Watch<unknown>[];
  close(): Promise<void>;
}

export interface AutoscalerWatches {
  hpas: Watch<Autoscaler> | undefined;
  wpas: Watch<Autoscaler> | undefined;
}

function register(factory: CollectorFactory, { collectors = [] }: Assembly): void {
  try {
    for (const collector of collectors) factory.register(collector);
  } catch (error) {
    throw new UsageError(errorMessage(error));
  }
}

export async function assemble(options: AssembleOptions): Promise<Assembled> {
  const { flags, env, clock, logger, watcher, kube, namespace } = options;
  const settings = readResolutionOptions(flags);
  const factory = new CollectorFactory();
  const assemblies: Assembly[] = [];
  const steps: Step[] = [annotationStep(factory)];
  const invalidate = (inNamespace?: string, metricName?: string): void => catalog.invalidate(inNamespace, metricName);

  const namespaces = watcher.watch({
    resource: NAMESPACES,
    trim: trimNamespace,
    onChange(next, previous) {
      if (namespaces.state === 'synced' && !isDeepStrictEqual(next, previous)) invalidate((next ?? previous)?.name);
    },
    onState: () => invalidate(),
  });
  const admits = (name: string): boolean => {
    if (settings.namespaces && !settings.namespaces.includes(name)) return false;
    const known = namespaces.get('', name);
    return (
      !settings.namespaceSelector || (known !== undefined && matchesSelector(settings.namespaceSelector, known.labels))
    );
  };
  const metricDefinitions = new MetricDefinitions({ watcher, factory, invalidate });
  const network = assembleNetwork({ ...options, namespaces, kubeServer: kube?.server, invalidate });
  const { http, egress, backends, setDefaultBackend } = network;
  const definer = new Definer({
    factory,
    backends: options.wrapBackends?.(backends) ?? backends,
    policy: settings.policy,
    logger,
    input: (...name) => metricDefinitions.input(...name),
  });
  const resolver = new Resolver({ steps, definer, admits, namespace: (name) => namespaces.get('', name) });
  const catalog = new Catalog({
    resolver,
    clock,
    logger,
    maxDefinitionsPerNamespace: settings.maxDefinitionsPerNamespace,
    standing: () => [metricDefinitions, ...assemblies].flatMap((source) => [...(source.standing?.() ?? [])]),
  });
  const close = async (): Promise<void> => {
    catalog.stop();
    await Promise.allSettled([factory.close(), ...assemblies.map(async (assembly) => assembly.close?.())]);
    network.close();
  };

  const context: AssemblyContext = {
    flags,
    env,
    watcher,
    namespaces,
    namespace,
    backends,
    setDefaultBackend,
    metricDefinitions,
    invalidate,
    admits,
    services: { http, egress, clock, logger, kube },
    autogenerator: (name) => assemblies.flatMap(({ autogenerators }) => own(autogenerators, name) ?? [])[0],
    advertises: (subject) => assemblies.some((assembly) => assembly.advertises?.(subject)),
  };
  try {
    for (const feature of FEATURES) {
      const assembly = await feature.assemble(context);
      assemblies.push(assembly);
      register(factory, assembly);
    }
  } catch (error) {
    await close();
    throw error;
  }
  steps.push(metricDefinitions, ...assemblies.flatMap((assembly) => assembly.steps ?? []));

  return {
    factory,
    definer,
    resolver,
    catalog,
    metricDefinitions,
    namespaces,
    network,
    assemblies,
    admits,
    selectsNamespaces: settings.namespaceSelector !== undefined,
    close,
    watches: [
      namespaces,
      metricDefinitions.watch,
      ...network.watches,
      ...assemblies.flatMap(({ watches }) => watches ?? []),
    ],
    watchAutoscalers(rescaled = () => {}) {
      catalog.start();
      const listener: AutoscalerListener = {
        set: (autoscaler) => catalog.set(autoscaler),
        delete: (autoscaler) => catalog.delete(autoscaler),
        rescaled,
      };
      return {
        hpas: settings.watchHpas ? watchAutoscalers('hpa', options, listener) : undefined,
        wpas: settings.watchWpas ? watchAutoscalers('wpa', options, listener) : undefined,
      };
    },
  };
}
