/** The most that a definition's `timeout` may be. */
export const MAX_TIMEOUT_MS = 120_000;

/** A value that disables a driver's own timers. The collection's signal is the real deadline. */
export const NO_TIMEOUT_MS = 5 * MAX_TIMEOUT_MS;
