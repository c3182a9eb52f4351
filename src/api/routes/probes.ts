import type { App } from '../http.ts';
import { StatusError } from '../status.ts';

/** Each function returns the names of the checks that fail. */
export interface ProbeRoutesOptions {
  readiness(): string[];
  liveness(): string[];
}

export function probeRoutes(app: App, options: ProbeRoutesOptions): void {
  const probes = { '/healthz': 'liveness', '/livez': 'liveness', '/readyz': 'readiness' } as const;
  for (const [path, probe] of Object.entries(probes)) {
    app.get(path, () => {
      const failing = options[probe]();
      if (failing.length > 0) throw new StatusError(503, `${path} is waiting for: ${failing.join(', ')}`);
      return 'ok';
    });
  }
}
