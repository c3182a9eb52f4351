import t from 'tap';
import type { Collector } from '../../../src/collectors/collector.ts';
import type { Pod } from '../../../src/kube/pods.ts';
import type { Backend } from '../../../src/net/backend.ts';
import { createJsonPathCollector } from '../../../src/sources/json-path/collector.ts';
import { createScrapeCollector } from '../../../src/sources/scrape/collector.ts';
import { collect, failure, listen, testBackend, testServices } from '../../support/services.ts';

const pods = [{ name: 'web-1', namespace: 'shop', uid: 'u1', ip: '127.0.0.1', ports: [] } as unknown as Pod];
const COLLECTORS: [(services: any) => Collector<any, any>, config: object, page: string][] = [
  [createScrapeCollector, { series: 'jobs' }, 'jobs 7\n'],
  [createJsonPathCollector, { jsonKey: '$.jobs' }, '{"jobs": 7}'],
];

for (const [create, config, page] of COLLECTORS) {
  t.test(`a pod's redirect is followed within that pod: ${create.name}`, async (t) => {
    const otherPort = await listen(t, (_, response) => response.end(page));
    const neighbour = await listen(t, (_, response) => response.end(page), { host: '127.0.0.2' });
    const locations: Record<string, string> = {
      '/metrics': '/metrics/',
      '/port': `${otherPort.url}/metrics`,
      '/away': `${neighbour.url}/metrics`,
      '/loop': '/loop',
    };
    const pod = await listen(t, ({ url }, response) => {
      const location = locations[url];
      return location ? response.writeHead(307, { location }).end() : response.end(page);
    });
    const collector = create(testServices(t, { allowLoopback: false }));
    t.teardown(() => collector.close?.());
    const read = (path: string, backend?: Backend) =>
      collect(collector, { ...config, port: String(pod.port), path }, { subject: { type: 'Pods' }, pods, backend });
    const values = async (path: string, backend?: Backend) => {
      const reading = await read(path, backend);
      return reading.kind === 'pods' ? [...reading.values] : reading;
    };
    const login = testBackend([], { auth: { type: 'bearer', token: 'secret' } });

    t.strictSame(await values('/metrics'), [['web-1', 7]]);
    t.strictSame(await values('/metrics', login), [['web-1', 7]]);
    t.equal(pod.requests.at(-1)?.headers.authorization, 'Bearer secret', 'the login goes to another path');
    t.strictSame(await values('/port', login), [['web-1', 7]]);
    t.strictSame(
      otherPort.requests.map(({ headers }) => headers.authorization),
      [undefined],
      'and not to another port',
    );
    const scoped = testBackend([], { headers: { 'x-tenant': 'shop' } });
    t.match((await failure(read('/port', scoped))).message, /another port or scheme/);

    t.match((await failure(read('/away'))).message, /pod web-1: .*redirect away from the pod/);
    t.equal(neighbour.requests.length, 0);
    t.match((await failure(read('/loop'))).message, /redirected more than 5 times/);
    t.equal(pod.requests.filter(({ url }) => url === '/loop').length, 6);
  });
}
