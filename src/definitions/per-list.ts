/**
 * Memoizes a function of a list, so that thousands of autoscalers that share a name cost one pass for each
 * change and none for a read. A MultiMap's list only grows in place, so its length shows whether it has changed.
 * `version` stands for anything else that the result depends on.
 */
export function perList<Item, Result>(
  workOut: (list: readonly Item[]) => Result,
): (list: readonly Item[], version?: number) => Result {
  const known = new WeakMap<readonly Item[], { length: number; version: number; result: Result }>();
  return (list, version = 0) => {
    if (list.length < 2) return workOut(list);
    const earlier = known.get(list);
    if (earlier?.length === list.length && earlier.version === version) return earlier.result;
    const result = workOut(list);
    known.set(list, { length: list.length, version, result });
    return result;
  };
}
