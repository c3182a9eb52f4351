import t from 'tap';
import { guardAgainstRescale } from '../../../src/answering/rescale-guard.ts';
import { fakeClock } from '../../support/fake-clock.ts';

const STARTED_AT = 100;
const READY = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };

function setUp(type: string, targetType: string) {
  const status = { currentReplicas: 2, rescaledAt: STARTED_AT - 1 };
  const autoscaler = { namespace: 'shop', target: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }, status };
  const bindings = [{ subject: { type, targetType }, autoscaler }];
  return { status, bindings, type, replicas: 2, ready: ['a', 'b'], isDown: false };
}

type Cluster = ReturnType<typeof setUp>;

async function isUsableAfter(cluster: Cluster, change: (cluster: Cluster) => unknown): Promise<boolean> {
  const clock = fakeClock();
  async function request({ path }: { path: string }) {
    if (cluster.isDown) throw new Error('down');
    if (path.endsWith('/scale')) return { spec: { replicas: cluster.replicas }, status: { selector: 'app=web' } };
    return { items: cluster.ready.map((uid) => ({ metadata: { uid, name: uid }, status: READY })) };
  }
  const options: any = {
    clock,
    client: { request },
    mapper: { forKind: async () => ({ group: 'apps', version: 'v1', plural: 'deployments' }) },
    catalog: { index: { withSelector: (_: string, type: string) => (type === cluster.type ? cluster.bindings : []) } },
  };
  const read: any = { api: cluster.type === 'External' ? 'external' : 'custom', namespace: 'shop', metric: 'm' };
  const isUnchanged = guardAgainstRescale(options, read, STARTED_AT);
  await clock.advance(0);
  change(cluster);
  return isUnchanged();
}

const CHANGES: Record<string, (cluster: Cluster) => unknown> = {
  'the controller rescales': ({ status }) => (status.rescaledAt = STARTED_AT + 1),
  'someone else rescales': (cluster) => (cluster.replicas = 4),
  'the autoscaler has not seen the size': ({ status }) => (status.currentReplicas = 1),
  'a pod becomes ready': ({ ready }) => ready.push('c'),
  'a pod goes': ({ ready }) => ready.pop(),
  'the API server fails': (cluster) => (cluster.isDown = true),
};

for (const [type, targetType, compounds] of [
  ['External', 'Value', true],
  ['Object', 'Value', true],
  ['Pods', 'AverageValue', true],
  ['External', 'AverageValue', false],
  ['Object', 'AverageValue', false],
] as const) {
  t.test(`a late answer for ${type} with a target of type ${targetType}`, async (t) => {
    t.equal(await isUsableAfter(setUp(type, targetType), () => {}), true);
    t.equal(await isUsableAfter(setUp(type, targetType), ({ bindings }) => bindings.pop()), false, 'no known reader');
    for (const [name, change] of Object.entries(CHANGES))
      t.equal(await isUsableAfter(setUp(type, targetType), change), !compounds, name);
  });
}
