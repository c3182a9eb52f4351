import { setImmediate as settle } from 'node:timers/promises';

/** A Clock that moves only when told to. */
export function fakeClock(start = Date.parse('2026-01-05T12:00:00Z')) {
  const timers = new Set<{ at: number; action: () => void }>();
  let elapsed = 0;
  let wall = start;
  return {
    now: () => wall + elapsed,
    monotonic: () => elapsed,
    after(delayMs: number, action: () => void) {
      const timer = { at: elapsed + Math.max(delayMs, 0), action };
      timers.add(timer);
      return () => void timers.delete(timer);
    },
    pendingTimers: () => timers.size,
    jumpWall(byMs: number) {
      wall += byMs;
    },
    /** Runs the timers that fall due, letting promises settle after each. */
    async advance(byMs: number) {
      const end = elapsed + byMs;
      for (;;) {
        await settle();
        const [next] = [...timers].filter(({ at }) => at <= end).sort((a, b) => a.at - b.at);
        if (!next) break;
        timers.delete(next);
        elapsed = next.at;
        next.action();
      }
      elapsed = end;
    },
  };
}
