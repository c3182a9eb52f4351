export function percentile(samples: readonly number[], rank: number): number {
  return samples.toSorted((a, b) => a - b)[Math.min(Math.floor((samples.length * rank) / 100), samples.length - 1)];
}

function shown(value: number): string {
  return value >= 100 || Number.isInteger(value) ? value.toFixed(0) : value.toPrecision(3);
}

/** Prints one figure. With a floor, the target is a ratio to it. */
export function report(name: string, value: number, { floor, target }: { floor?: number; target?: number } = {}): void {
  const judged = floor === undefined ? value : value / floor;
  const comparison = floor === undefined ? '' : `floor ${shown(floor)}, ratio ${judged.toFixed(2)}`;
  const verdict =
    target === undefined
      ? ''
      : `target ${target}${floor === undefined ? '' : 'x'}: ${judged <= target ? 'met' : 'MISSED'}`;
  console.log(`  ${name.padEnd(44)}${shown(value).padStart(8)}   ${comparison.padEnd(26)}${verdict}`.trimEnd());
}

export function reportAges(ages: readonly number[], targets: { p50?: number; p99?: number } = {}): void {
  report('age of the value p50, s', percentile(ages, 50), { target: targets.p50 });
  report('age of the value p99, s', percentile(ages, 99), { target: targets.p99 });
}
