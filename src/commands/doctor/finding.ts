export interface Finding {
  /** `unknown`: it could not be checked. Only `ok` and `warning` leave the exit status at 0. */
  level: 'ok' | 'warning' | 'problem' | 'unknown';
  /** Clauses without a full stop, as in MetricError. */
  what: string;
  fix?: string;
}

export const ok = (what: string): Finding => ({ level: 'ok', what });
export const warning = (what: string, fix: string): Finding => ({ level: 'warning', what, fix });
export const problem = (what: string, fix: string): Finding => ({ level: 'problem', what, fix });

export const REAPPLY = 'apply the chart or manifests/base again';
