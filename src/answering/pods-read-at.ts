import type { Collection, Result } from '../collection/collection.ts';

/** When the pods behind a result were read. For a formula, that is when its per-pod inputs were read. */
export function podsReadAt(collection: Collection, result: Result): number {
  const times = collection.inputs.map((input) => {
    const own = input.result;
    if (own?.reading.kind !== 'pods') return Infinity;
    // If the input has been collected again since, only the formula's age says how old the value that it used is.
    return own.startedAt >= result.startedAt ? result.measuredAt : podsReadAt(input, own);
  });
  return Math.min(result.startedAt, ...times);
}
