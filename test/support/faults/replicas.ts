// Faults of the adapter's own process.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { metricBackend } from '../backends.ts';
import { eventually } from '../eventually.ts';
import type { Replica, Scenario, Trial } from './trial.ts';
import { stampQuery } from './witness.ts';

const leads = (replica: Replica) => eventually('a replica to lead', () => replica.metric('tidegauge_leader'));

async function leaderAndFollower(trial: Trial): Promise<[Replica, Replica]> {
  const leader = await trial.startReplica();
  await leads(leader);
  return [leader, await trial.startReplica()];
}

export const leaderKilled: Scenario = {
  name: 'leader killed',
  async run(trial) {
    const [leader, follower] = await leaderAndFollower(trial);
    await trial.load(follower.reader);
    await leader.stop('SIGKILL');
    const killedAt = Date.now();
    await trial.edit();
    await trial.recover(killedAt);
  },
};

export const leaderFrozen: Scenario = {
  name: 'leader frozen past its Lease',
  async run(trial) {
    const [leader, follower] = await leaderAndFollower(trial);
    await trial.load(follower.reader);
    const path = trial.pathOf('frozen');
    const id = trial.nextId();
    await trial.autoscale(trial.home, 'frozen', 'prometheus', { query: stampQuery(id) });
    const thawing = Promise.withResolvers<void>();
    let gate = Promise.resolve();
    // Its next read is sent before the thaw, and so meets the process before any timer of its own has run.
    await trial.follow('frozen', id, () => gate.then(() => leader.reader.read(path)), trial.tallies.struck);
    gate = thawing.promise;
    leader.signal('SIGSTOP');
    // Each of these gives the leader something to write when it wakes.
    await trial.edit();
    await trial.autoscale(trial.home, 'broken', 'prometheus', { query: '(' });
    await Promise.all([leads(follower), trial.hold({ full: 60, brief: 14 })]);
    leader.proxy.passages.length = 0;
    thawing.resolve();
    await trial.hold({ full: 0.2, brief: 0.2 });
    leader.signal('SIGCONT');
    await trial.recover();
    await trial.hold({ full: 5, brief: 2 });
    const writes = leader.proxy.passages.filter(({ method, url }) => method !== 'GET' && !url.endsWith('reviews'));
    // A renewal that it had begun is refused as a conflict.
    assert.deepEqual(
      writes.filter(({ url, status }) => !(url.includes('/leases/') && status === 409)),
      [],
    );
    assert.equal(await leader.metric('tidegauge_leader'), 0);
  },
};

/** Stands in for a Service: new connections go to its endpoints in turn, and open ones stay where they are. */
async function startService(trial: Trial, endpoints: Replica[]): Promise<void> {
  const { plane } = trial.rig;
  let turn = 0;
  const server = createServer({ noDelay: true }, (socket) => {
    const { port } = endpoints[turn++ % endpoints.length];
    pipeline(socket, connect({ host: '127.0.0.1', port, noDelay: true }), socket, () => {});
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const api = { group: 'external.metrics.k8s.io', version: 'v1beta1' };
  trial.cleanup.defer(async () => {
    await plane.remove(`/apis/apiregistration.k8s.io/v1/apiservices/${api.version}.${api.group}`);
    server.close();
  });
  await plane.registerApiService({ ...api, port: (server.address() as AddressInfo).port });
}

export const rollingRestart: Scenario = {
  name: 'rolling restart of two replicas',
  async run(trial) {
    const start = () => trial.startReplica({ args: ['--shutdown-delay-duration=5s'] });
    const endpoints = [await start(), await start()];
    await startService(trial, endpoints);
    await trial.load({
      read: (path) => trial.rig.plane.raw('GET', path).then(({ status, text }) => ({ status, body: text })),
    });
    for (const old of endpoints.slice()) {
      endpoints.push(await start());
      // The Service hears of a pod's end a moment after the pod does.
      const [status] = await Promise.all([old.stop(), delay(1000).then(() => endpoints.shift())]);
      assert.equal(status, 0);
    }
    const endedAt = Date.now();
    await trial.edit();
    await trial.recover(endedAt);
  },
};

export const clockJumps: Scenario = {
  name: 'wall clock jumps 6 h ahead, 6 h behind, and back',
  async run(trial) {
    const { plane, prometheus } = trial.rig;
    const replica = await trial.startReplica({ preload: join(import.meta.dirname, 'jumping-clock.js') });
    await trial.load(replica.reader);
    // A query with an offset is the one that takes its time from the adapter.
    const id = trial.nextId();
    await plane.apply(metricBackend(trial.home, 'late', { url: prometheus.url, queryOffset: '1s' }));
    await trial.autoscale(trial.home, 'offset', 'prometheus', { query: stampQuery(id), backend: 'late' });
    await trial.follow('offset', id, () => replica.reader.read(trial.pathOf('offset')), trial.tallies.struck, 11);
    for (const jump of [0, 1, 2]) {
      replica.signal('SIGUSR2');
      await replica.until('the jump', () => replica.logs('jumped')[jump]);
      if (jump < 2) await trial.hold({ full: 20, brief: 4 });
    }
    const endedAt = Date.now();
    await trial.edit();
    await trial.recover(endedAt);
    assert.deepEqual(replica.logs('stopped leading'), []);
  },
};
