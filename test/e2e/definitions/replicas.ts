import { setTimeout as delay } from 'node:timers/promises';
import type { Test } from 'tap';
import { type Adapter, EXTERNAL, startAdapter } from '../../support/adapter.ts';
import { hasFields } from '../../support/assertions.ts';
import { consistently, eventually } from '../../support/eventually.ts';
import { definitionCase, EXPIRY_MS, type Stage, WPA_CRD, wpa } from './stage.ts';

const LEASE = '/apis/coordination.k8s.io/v1/namespaces/tidegauge/leases/tidegauge';

function readSteadily(adapter: Adapter, path: string) {
  const codes: number[] = [];
  let reading = true;
  const done = (async () => {
    while (reading) {
      codes.push((await adapter.read(path)).status);
      await delay(50);
    }
  })();
  return async () => {
    reading = false;
    await done;
    return codes;
  };
}

/** These replace the adapter, so they run last and in order. */
export async function replicaCases(t: Test, { plane, source, adapter: first, args }: Stage): Promise<void> {
  const shop = await definitionCase(plane, 'replicas');
  const second = await startAdapter(plane, { args: [...args, '--autogen-expiry=1h'], register: false });
  let expiring: any;

  await t.test('when the leader is killed no read fails, and the other replica takes up its writing', async (t) => {
    source.set('steady', 5);
    await shop.define('load', source.block('steady'));
    await shop.refer('web', 'load');
    await shop.refer('brief', 'passing');
    const before = await shop.shows('load', { value: '5' });
    const { name } = (await shop.generatedFor('passing')).metadata;
    t.strictSame([await first.metric('tidegauge_leader'), await second.metric('tidegauge_leader')], [1, 0]);
    t.equal(await second.metric('tidegauge_reconciliations_total'), undefined, 'a follower writes nothing');
    await second.register();
    const path = `${EXTERNAL}/namespaces/replicas/load`;
    await eventually('a first value', async () => (await second.read(path)).status === 200);
    const stopReading = readSteadily(second, path);

    await shop.unrefer('brief');
    expiring = await shop.shows(name, { Active: 'False/Unreferenced' });
    await first.stop('SIGKILL');
    const killedAt = Date.now();
    await shop.refer('api', 'load');
    const after = await shop.shows('load', { references: ['hpa:replicas/api', 'hpa:replicas/web'] });
    const resumedMs = Date.now() - killedAt;
    const codes = await stopReading();
    t.ok(resumedMs < 20_000, `writing resumed after ${resumedMs} ms`);
    t.strictSame(new Set(codes), new Set([200]), `${codes.length} reads`);
    const times = ({ status }: any) => status.conditions.map(({ lastTransitionTime }: any) => lastTransitionTime);
    t.strictSame(times(after), times(before), 'no condition flapped');
    t.strictSame((await plane.get(shop.path(name))).status, expiring.status, 'the expiry clock was not restarted');
  });

  await t.test('a leader that shuts down releases the Lease', async (t) => {
    t.equal(await second.stop(), 0);
    t.equal((await plane.get(LEASE)).spec.holderIdentity, '');
  });

  await t.test('nothing is deactivated or deleted while a list of autoscalers fails', async (t) => {
    const role = await plane.get('/apis/rbac.authorization.k8s.io/v1/clusterroles/tidegauge');
    const rules = role.rules.filter((rule: any) => !rule.resources.includes('watermarkpodautoscalers'));
    await plane.patch(role, { rules });
    await plane.apply(WPA_CRD, wpa('replicas', 'worker', 'load'));
    await Promise.all([shop.unrefer('web'), shop.unrefer('api')]);
    t.ok(Date.now() - Date.parse(expiring.status.unreferencedSince) > EXPIRY_MS, 'it is overdue');

    const third = await startAdapter(plane, { args, ready: false, register: false });
    await eventually('a reconciliation', () => third.metric('tidegauge_reconciliations_total'));
    const untouched = async () =>
      (await plane.find(expiring)) && (await plane.get(shop.path('load'))).status.references;
    await consistently('both definitions are as they were', untouched, 4000);
    hasFields(t, third.logs('watch failing'), [{ problem: /list and watch on watermarkpodautoscalers/ }]);

    await plane.patch(role, { rules: role.rules });
    await shop.shows('load', { references: ['wpa:replicas/worker'] });
    await eventually('the overdue definition to go', async () => !(await plane.find(expiring)));
    await third.stop();
  });

  await t.test('watching HPAs, watching WPAs and writing Events each have a switch', async (t) => {
    await shop.refer('web', 'load');
    await shop.define('broken', { prometheus: { query: '(' } });
    for (const [flag, reference] of [
      ['--watch-wpas=false', 'hpa:replicas/web'],
      ['--watch-hpas=false', 'wpa:replicas/worker'],
    ]) {
      const adapter = await startAdapter(plane, { args: [...args, flag!, '--write-events=false'], register: false });
      t.ok(await shop.shows('load', { references: [reference] }), flag);
      await shop.shows('broken', { Reconciled: 'False/InvalidConfiguration' });
      await adapter.stop();
    }
    t.strictSame(await shop.ourEvents('broken'), []);
  });
}
