import { listen } from './services.ts';

/** A source for the json-path collector, with one controllable value at each path. */
export async function startJsonSource(t: { teardown(action: () => unknown): void }) {
  const behaviours = new Map<string, any>();
  const counts = new Map<string, number>();
  const { url, requests } = await listen(t, ({ url: path }, response) => {
    requests.length = 0;
    const name = path.slice(1);
    counts.set(name, (counts.get(name) ?? 0) + 1);
    const behaviour = behaviours.get(name);
    if (behaviour === 'hang') return;
    response.writeHead(behaviour?.status ?? 200, behaviour?.headers).end(JSON.stringify({ value: behaviour }));
  });
  return {
    url,
    /** Any JSON for `value`; `{ status }` to fail; "hang" for no answer at all. */
    set: (name: string, behaviour: unknown) => void behaviours.set(name, behaviour),
    /** How often a path has been asked for. */
    count: (name: string) => counts.get(name) ?? 0,
    /** The block of a MetricDefinition that reads a path. */
    block: (name: string) => ({ jsonPath: { endpoint: `${url}/${name}`, jsonKey: '$.value' } }),
    /** The annotations that make an External metric read a path. */
    annotations: (metric: string, name: string, keys: Record<string, string> = {}) =>
      annotationsFor(`external.${metric}.json-path`, { endpoint: `${url}/${name}`, 'json-key': '$.value', ...keys }),
  };
}

/** `where` is "<type>.<metric>.<collector>". */
export function annotationsFor(where: string, keys: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(keys).map(([key, value]) => [`metric-config.${where}/${key}`, value]));
}
