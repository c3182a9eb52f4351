import t from 'tap';
import { locate } from '../../../src/commands/doctor/installation.ts';
import { checkPermissions } from '../../../src/commands/doctor/permissions.ts';
import { systemClock } from '../../../src/support/clock.ts';
import { rejectsWith } from '../../support/assertions.ts';

/** What doctor asks the API server about an adapter with these containers, as "verb resource namespace/name". */
async function askedFor(...containers: { command?: string[]; args?: string[] }[]): Promise<string[]> {
  const asked: string[] = [];
  const spec = { template: { spec: { serviceAccountName: 'adapter', containers } } };
  async function request({ path, body }: any) {
    if (path.endsWith('/deployments')) return { items: [{ metadata: { name: 'tidegauge' }, spec }] };
    if (!path.endsWith('/subjectaccessreviews')) return { spec: {}, metadata: {}, items: [] };
    const { verb, resource, subresource, namespace = '', name = '' } = body.spec.resourceAttributes;
    if (body.spec.user.endsWith(':adapter'))
      asked.push(`${verb} ${resource}${subresource ? `/${subresource}` : ''} ${namespace}/${name}`);
    return { status: { allowed: true } };
  }
  const cluster: any = { kube: { request }, clock: systemClock, signal: new AbortController().signal };
  await checkPermissions(await locate(cluster, 'tidegauge'));
  return asked.sort();
}

const asked = (...args: string[]) => askedFor({ args: ['serve', ...args] });
const usual = await asked();
const added = async (...args: string[]) => (await asked(...args)).filter((line) => !usual.includes(line));

t.test('autogeneration needs its permissions only when it is on', async (t) => {
  t.strictSame(await added('--autogen-collector=off'), []);
  t.strictSame(await added('--autogen-collector', 'Prometheus'), [
    'create metricdefinitions /',
    'delete metricdefinitions /',
    'patch metricdefinitions /',
  ]);
});

t.test('every namespace of a repeated --watch-namespaces is asked about', async (t) => {
  const lines = await asked('--watch-namespaces=shop', '--watch-namespaces', 'Billing, mail');
  t.strictSame(
    lines.filter((line) => line.startsWith('list pods')),
    ['list pods billing/', 'list pods mail/', 'list pods shop/'],
  );
});

t.test('schedule adjustment needs to update scale targets, and is on with --scaling-schedule', async (t) => {
  const UPDATE = 'update deployments/scale /';
  t.strictSame(await added('--schedule-adjustment'), [UPDATE]);
  t.equal((await added('--scaling-schedule')).includes(UPDATE), true);
  t.equal((await added('--scaling-schedule', '--schedule-adjustment=false')).includes(UPDATE), false);
});

t.test("a switch does not take the next word, and other adapters' names for flags are known", async (t) => {
  const args = ['--schedule-adjustment', '/adapter', '--prometheus-url=http://prometheus', '--config', 'rules.yaml'];
  t.strictSame(await askedFor({ args }), await asked('--schedule-adjustment'));
});

t.test("neither a sidecar's flags nor Node's are taken for the adapter's", async (t) => {
  const sidecar = { args: ['--upstream=http://127.0.0.1', '--lease-name=proxy'] };
  const adapter = { command: ['node', '--max-semi-space-size=1', 'main.js'], args: ['serve', '--secure-port=6443'] };
  t.strictSame(await askedFor(sidecar, adapter), usual);
});

t.test('arguments that serve would refuse are not guessed at', async (t) => {
  await rejectsWith(t, asked('--watch-namespace=shop'), { message: /unknown flag --watch-namespace; did you mean/ });
});
