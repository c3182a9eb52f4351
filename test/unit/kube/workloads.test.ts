import { setImmediate as settle } from 'node:timers/promises';
import t from 'tap';
import { Workloads } from '../../../src/kube/workloads.ts';
import { fakeClock } from '../../support/fake-clock.ts';

t.test('scales are read a few at a time, and not at all for a target that went while it waited', async (t) => {
  const asked: string[] = [];
  const answer = Promise.withResolvers();
  const client = {
    request({ path }: { path: string }) {
      asked.push(path);
      return answer.promise;
    },
  };
  const mapper = { forKind: async () => ({ group: 'apps', version: 'v1', plural: 'deployments' }) };
  const workloads = new Workloads({ client, mapper, clock: fakeClock() } as any);
  const held = Array.from({ length: 100 }, (_, index) =>
    workloads.acquire('shop', { apiVersion: 'apps/v1', kind: 'Deployment', name: `web-${index}` }, { pods: false }),
  );
  await settle();
  t.equal(asked.length, 16);
  held[99].release();
  answer.resolve({ spec: { replicas: 1 }, status: { replicas: 1, selector: 'app=web' } });
  await Promise.all(held.slice(0, 99).map(({ workload }) => workload.loaded()));
  await settle();
  t.equal(asked.length, 99);
});
