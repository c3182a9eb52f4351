// V8's defaults suit a short burst of work on a large machine. docs/performance.md has what these settings save.
const V8_FLAGS = [
  // The young generation would grow to 32 MiB of garbage, and the old one to four times what is live.
  '--max-semi-space-size=2',
  '--heap-growing-percent=25',
  '--no-parallel-scavenge',
  // Maglev's compilations at start-up leave some 25 MiB resident. TurboFan takes its place sooner.
  '--no-maglev',
  '--invocation-count-for-turbofan=1000',
];

// A V8 flag can go away in any release, and an unknown one is fatal.
const TESTED_NODE = /^24\./;

function nameOf(flag: string): string {
  return flag.replace(/^--(no-)?|=.*$/g, '');
}

/** The V8 flags that the user has not already set one way or the other. */
export function missingV8Flags(given: readonly string[]): string[] {
  const names = new Set(given.map((flag) => nameOf(flag.replaceAll('_', '-'))));
  return V8_FLAGS.filter((flag) => !names.has(nameOf(flag)));
}

/** Replaces this process, under the same id, with one that has those flags: a running V8 cannot take them. */
export function restartLean({ env, execArgv, execPath, argv, versions, platform }: NodeJS.Process): void {
  const missing = missingV8Flags([...execArgv, ...(env.NODE_OPTIONS?.split(/\s+/) ?? [])]);
  // The channel to a parent that forked this process would not survive.
  if (missing.length === 0 || platform === 'win32' || !TESTED_NODE.test(versions.node) || process.connected) return;
  // glibc would keep an arena of freed memory for each of V8's threads.
  process.execve?.(execPath, [execPath, ...missing, ...execArgv, ...argv.slice(1)], { MALLOC_ARENA_MAX: '1', ...env });
}
