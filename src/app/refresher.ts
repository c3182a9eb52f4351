import { Counter, Gauge, type Registry } from 'prom-client';
import type { Runtime } from '../integrations/integration.ts';
import type { Caches } from '../reporting/caches.ts';
import { countDefinitions } from '../reporting/definition-counts.ts';
import { Refresher, type RefresherOptions } from '../reporting/refresher.ts';
import type { Cancel, Clock } from '../support/clock.ts';
import type { Logger } from '../support/logger.ts';
import type { Assembled } from './assemble.ts';
import { INTEGRATION_KINDS } from './registry.ts';

const DEFINITION_KINDS = INTEGRATION_KINDS.filter(({ definition }) => definition).map(({ resource }) => resource.kind);

function registerMetrics(registry: Registry, caches: Caches): Pick<RefresherOptions, 'onReconcile' | 'onSync'> {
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
        for (const [origin, tally] of countDefinitions(caches, DEFINITION_KINDS)) {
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

/** Starts the leader's work on generated definitions, status and Events. */
export function startRefresher(assembled: Assembled, runtime: Runtime & { clock: Clock; logger: Logger }): Cancel {
  const { definer, metricDefinitions: definitions, generate, settings } = assembled;
  const caches: Caches = { ...runtime, definer, definitions };
  const hooks = registerMetrics(runtime.registry, caches);
  const refresher = new Refresher(caches, { ...runtime, ...settings.refresher, ...hooks, generate });
  return () => refresher.stop();
}
