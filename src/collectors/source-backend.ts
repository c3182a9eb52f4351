import type { Backend } from '../net/backend.ts';
import { invalidConfiguration } from '../support/errors.ts';
import type { BatchContext, PlanContext } from './collector.ts';

/**
 * Returns the backend that a definition names, or else the operator's under `key`. `setting` is the flag for that one.
 */
export function sourceBackend(context: PlanContext, key: string, setting: string): Backend {
  const backend = context.backend ?? context.defaultBackend(key);
  if (backend) return backend;
  throw invalidConfiguration(
    `no ${key} server is configured`,
    `name a MetricBackend in metric-backend, or ask the operator to set ${setting}`,
    { flags: setting },
  );
}

/** Returns the backend, for collectors whose plans always have one. */
export function plannedBackend({ backend }: BatchContext): Backend {
  if (backend) return backend;
  throw new TypeError('the plan has no backend');
}
