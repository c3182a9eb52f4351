import { listen } from '../services.ts';

export interface Subscription {
  id: string;
  owning_application?: string;
  event_types?: string[];
  consumer_group?: string;
  partitions: { unconsumed_events?: unknown; consumer_lag_seconds?: unknown }[];
}

const PAGE_SIZE = 2;

/** Nakadi's subscription listing and statistics, as its API reference describes them, under the path /nakadi. */
export async function startNakadi(t: Parameters<typeof listen>[0], token: string, subscriptions: Subscription[]) {
  function page(query: URLSearchParams): object {
    const matching = subscriptions.filter(
      (each) =>
        each.owning_application === query.get('owning_application') &&
        query.getAll('event_type').every((type) => each.event_types?.includes(type)),
    );
    const end = Number(query.get('offset')) + PAGE_SIZE;
    const items = matching.slice(end - PAGE_SIZE, end).map(({ partitions: _statistics, ...item }) => item);
    query.set('offset', String(end));
    return { items, _links: end < matching.length ? { next: { href: `/subscriptions?${query}` } } : {} };
  }

  function statistics(id: string | undefined, withLag: boolean): object | undefined {
    const partitions = subscriptions
      .find((each) => each.id === id)
      ?.partitions.map(({ consumer_lag_seconds, ...rest }, index) => ({
        partition: String(index),
        state: 'assigned',
        ...rest,
        ...(withLag && { consumer_lag_seconds }),
      }));
    return partitions && { items: partitions.length > 0 ? [{ event_type: 'order.placed', partitions }] : [] };
  }

  const server = await listen(t, ({ url, headers }, response) => {
    if (headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end();
    const { pathname, searchParams } = new URL(url, 'http://stand-in');
    const id = /^\/nakadi\/subscriptions\/([^/]+)\/stats$/.exec(pathname)?.[1];
    const withLag = searchParams.get('show_time_lag') === 'true';
    const body = pathname === '/nakadi/subscriptions' ? page(searchParams) : statistics(id, withLag);
    return response.writeHead(body ? 200 : 404, { 'content-type': 'application/json' }).end(JSON.stringify(body ?? {}));
  });
  return { ...server, url: `${server.url}/nakadi` };
}
