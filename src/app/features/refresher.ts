import { Counter, Gauge, type Registry } from 'prom-client';
import { autogenerationStep } from '../../definitions/autogeneration.ts';
import type { Autogenerator } from '../../definitions/definition.ts';
import { parseSelector } from '../../kube/selector.ts';
import type { Caches } from '../../reporting/caches.ts';
import { countDefinitions } from '../../reporting/definition-counts.ts';
import { Refresher, type RefresherOptions } from '../../reporting/refresher.ts';
import { prometheusAutogenerator } from '../../sources/prometheus/autogenerate.ts';
import { type Flag, type Flags, UsageError } from '../../support/flags.ts';
import { isUtf8LabelName } from '../../support/prometheus-names.ts';
import type { Assembly, AssemblyContext, Feature } from '../feature.ts';

const FLAGS: readonly Flag[] = [
  {
    name: 'autogen-collector',
    value: 'NAME',
    default: 'off',
    help: 'prometheus or datadog: make a query of a metric that nothing defines',
  },
  { name: 'autogen-selector', value: 'SELECTOR', help: 'generate only for the autoscalers with these labels' },
  {
    name: 'autogen-expiry',
    value: 'DURATION',
    default: '3h',
    help: 'delete a generated definition after this long without references',
  },
  {
    name: 'autogen-namespace-label',
    value: 'LABEL',
    default: 'namespace',
    help: "the Prometheus label that confines a generated query to the autoscaler's namespace",
  },
  { name: 'autogen-rate-window', value: 'DURATION', default: '2m', help: 'the window of generated Prometheus rates' },
  {
    name: 'resync-period',
    value: 'DURATION',
    default: '1m',
    help: 'how often the leader goes over every definition and autoscaler, besides following their changes',
  },
];

function secondOrMore(flags: Flags, name: string): number {
  const ms = flags.duration(name) ?? 0;
  if (ms < 1000) throw new UsageError(`--${name} cannot be "${flags.text(name)}"; write 1s or more`);
  return ms;
}

function prometheusFrom({ flags, backends }: AssemblyContext): Autogenerator {
  const namespaceLabel = flags.text('autogen-namespace-label') ?? '';
  if (!isUtf8LabelName(namespaceLabel)) {
    throw new UsageError('--autogen-namespace-label needs the name of a label, such as "namespace"');
  }
  return prometheusAutogenerator({
    namespaceLabel,
    rateWindowMs: secondOrMore(flags, 'autogen-rate-window'),
    keepsUtf8Names: (namespace) => backends.default(namespace, 'prometheus')?.prometheus?.utf8Names === true,
  });
}

function instruments(registry: Registry, caches: Caches): Pick<RefresherOptions, 'onReconcile' | 'onSync'> {
  const registers = [registry];
  const reconciliations = new Counter({
    name: 'tidegauge_reconciliations_total',
    help: 'Times that the leader has looked at a definition or an autoscaler, by what prompted it.',
    labelNames: ['trigger'],
    registers,
  });
  const syncs = new Counter({
    name: 'tidegauge_definition_syncs_total',
    help: 'Results of reconciling, and of creating, restoring and deleting generated definitions.',
    labelNames: ['operation', 'result'],
    registers,
  });
  registry.registerMetric(
    new Gauge({
      name: 'tidegauge_definitions',
      help: 'Definitions by origin and state: selected or rejected, active, valid.',
      labelNames: ['origin', 'state'],
      registers: [],
      collect() {
        for (const [origin, tally] of Object.entries(countDefinitions(caches))) {
          for (const [state, count] of Object.entries(tally)) this.set({ origin, state }, count);
        }
      },
    }),
  );
  return {
    onReconcile: (trigger) => reconciliations.inc({ trigger }),
    onSync: (operation, ok) => syncs.inc({ operation, result: ok ? 'ok' : 'failed' }),
  };
}

function assemble(context: AssemblyContext): Assembly {
  const { flags, services, metricDefinitions: definitions, advertises } = context;
  const chosen = flags.choice('autogen-collector', ['off', 'prometheus', 'datadog']) ?? 'off';
  const generate: Autogenerator | undefined =
    chosen === 'off' ? undefined : (subject) => context.autogenerator(chosen)?.(subject);
  const selector = flags.parse('autogen-selector', parseSelector) ?? [];
  const timing = { expiryMs: flags.duration('autogen-expiry') ?? 0, resyncMs: secondOrMore(flags, 'resync-period') };
  return {
    autogenerators: { prometheus: prometheusFrom(context) },
    steps: generate && [autogenerationStep({ generate, selector, advertises })],
    serve(runtime) {
      const caches: Caches = { ...runtime, definitions, clock: services.clock };
      const hooks = instruments(runtime.registry, caches);
      const refresher = new Refresher(caches, { ...runtime, ...timing, ...hooks, generate, logger: services.logger });
      return { stop: () => refresher.stop() };
    },
  };
}

export const refresher: Feature = { flags: FLAGS, assemble };
