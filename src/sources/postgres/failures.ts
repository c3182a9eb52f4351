import { MetricError, type Reason } from '../../support/errors.ts';
import { isRecord } from '../../support/records.ts';

const PSQL_FIX = "run it in psql as the backend's user to see why";
const READ_FIX = 'write one SELECT that changes and locks nothing';

/** Failures are matched by SQLSTATE or by its class. The first match wins. */
const FAILURES: [prefix: RegExp, reason: Reason, what: string, fix: string][] = [
  [/^28P01/, 'SourceUnauthorized', 'refused the login', "check the backend's user name and password"],
  [/^28/, 'SourceUnauthorized', 'does not admit this user from here', 'check the user, pg_hba.conf and sslmode'],
  [/^3D000/, 'InvalidConfiguration', 'has no such database', 'check the path of its address'],
  [/^57014/, 'QueryRejected', 'cancelled the query', 'make it cheaper, or raise statementTimeout'],
  [/^(08|57P|53300)/, 'SourceUnreachable', 'is not taking connections', 'check its health and its log'],
  [/^42601/, 'QueryRejected', 'found a syntax error, or something other than one SELECT', READ_FIX],
  [/^(25|0A|42P11)/, 'QueryRejected', 'refused the query, which must only read', READ_FIX],
  [/^42501/, 'QueryRejected', 'denied permission', "grant SELECT on the tables to the backend's user"],
  [/^(42P01|3F000)/, 'QueryRejected', 'has no such table', 'check its name, its schema and the database'],
  [/^42703/, 'QueryRejected', 'has no such column', 'check its name, and that text is in single quotes'],
  [/^42883/, 'QueryRejected', 'has no such function or operator', 'check its name and the types of its arguments'],
  [/^22012/, 'QueryRejected', 'had to divide by zero', 'divide by NULLIF(divisor, 0)'],
];

/** Returns undefined for an error that did not come from the server. */
export function sqlState(error: unknown): string | undefined {
  if (!isRecord(error) || !('severity' in error) || typeof error.code !== 'string') return undefined;
  return /^[\dA-Z]{5}$/.test(error.code) ? error.code : 'unknown';
}

/** The server's message is never used, because it can quote any value that the role may read: `SELECT secret::int`. */
export function explainPostgres(error: unknown, source: string): MetricError | undefined {
  const code = sqlState(error);
  if (code === undefined) return undefined;
  // Row-level security has the same code as a missing grant. The routine's name tells them apart in any locale.
  if (isRecord(error) && error.routine === 'check_enable_rls') {
    return new MetricError(
      'QueryRejected',
      `row-level security in ${source} could hide rows from the query (SQLSTATE ${code})`,
      'set rowSecurity to true if a policy shows the role every row that counts, or use a role with BYPASSRLS',
    );
  }
  const [, reason = 'QueryRejected', what = 'failed the query', fix = PSQL_FIX] =
    FAILURES.find(([pattern]) => pattern.test(code)) ?? [];
  return new MetricError(reason, `${source} ${what} (SQLSTATE ${code})`, fix);
}
