import type { Collection, Result } from '../collection/collection.ts';

/** When the oldest of the pods' own values in a result began to be collected. A formula's may predate its own run. */
export function podsReadAt(collection: Collection, result: Result): number {
  const times = collection.inputs.map((input) => {
    const own = input.result;
    if (own?.reading.kind !== 'pods') return Infinity;
    // The value that the formula used has been replaced, and only the formula's age still bounds it.
    return own.startedAt >= result.startedAt ? result.measuredAt : podsReadAt(input, own);
  });
  return Math.min(result.startedAt, ...times);
}
