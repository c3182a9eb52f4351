import type { Backend } from '../net/backend.ts';
import { invalidConfiguration } from '../support/errors.ts';
import type { BatchContext, PlanContext } from './collector.ts';

/** The backend that a definition names, else the operator's under `key`, which `setting` configures. */
export function sourceBackend(context: PlanContext, key: string, setting: string): Backend {
  const backend = context.backend ?? context.defaultBackend(key);
  if (backend) return backend;
  throw invalidConfiguration(
    `no ${key} server is configured`,
    `name a MetricBackend in metric-backend, or ask the operator to set ${setting}`,
    { flags: setting },
  );
}

/** For collectors whose every plan has a backend. */
export function plannedBackend({ backend }: BatchContext): Backend {
  if (backend) return backend;
  throw new TypeError('the plan has no backend');
}
