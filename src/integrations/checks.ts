/** What `check` must know about an integration. */
export interface Checks {
  /** Flags that make it ask other servers as soon as it starts. Files are validated without them. */
  onlineFlags?: readonly string[];
}
