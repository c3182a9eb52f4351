import t from 'tap';
import type { KubeRequest } from '../../../src/kube/client.ts';
import { mergeConditions } from '../../../src/kube/conditions.ts';
import { createEventRecorder } from '../../../src/kube/events.ts';
import { startElection, WRITE_TIMEOUT_MS } from '../../../src/kube/lease.ts';
import { createStatusWriter } from '../../../src/kube/status-writer.ts';
import { silentLogger as logger } from '../../../src/support/logger.ts';
import { hasFields } from '../../support/assertions.ts';
import { fakeClock } from '../../support/fake-clock.ts';
import { recordingLogger } from '../../support/recording-logger.ts';
import { refuse, scriptedClient, switchedLeadership } from '../../support/scripted-client.ts';

function leaseServer() {
  const clock = fakeClock();
  const server = { lease: undefined as any, cutOff: new Set<string>(), writtenAt: 0 };
  function answer({ method, body }: KubeRequest) {
    if (!method) return server.lease ?? refuse(404);
    const { metadata, spec } = body as any;
    if (metadata.resourceVersion !== server.lease?.metadata.resourceVersion) refuse(409);
    server.lease = { metadata: { ...metadata, resourceVersion: Number(metadata.resourceVersion ?? 0) + 1 }, spec };
    server.writtenAt = clock.monotonic();
    return server.lease;
  }
  function candidate(identity: string) {
    const { client } = scriptedClient((request) => (server.cutOff.has(identity) ? refuse(0) : answer(request)));
    return startElection({ client, clock, logger, namespace: 'n', name: 'l', identity });
  }
  return { clock, server, candidate };
}

t.test('a leader that is cut off stops a whole write timeout before another can start', async (t) => {
  const { clock, server, candidate } = leaseServer();
  const [a, b] = [candidate('a'), candidate('b')];
  const changedAt = new Map<object, number>();
  for (const each of [a, b]) each.subscribe(() => changedAt.set(each, clock.monotonic()));
  await clock.advance(30_000);
  clock.jumpWall(3_600_000);
  await clock.advance(30_500);
  t.strictSame([a.isLeader(), b.isLeader(), b.hasOtherLeader()], [true, false, true], 'wall time plays no part');
  server.cutOff.add('a');
  const { writtenAt } = server;
  await clock.advance(20_000);
  t.strictSame([a.isLeader(), b.isLeader()], [false, true]);
  t.ok(changedAt.get(b)! - changedAt.get(a)! >= WRITE_TIMEOUT_MS);
  t.ok(changedAt.get(b)! - writtenAt <= 14_000);
  server.cutOff.clear();
  await clock.advance(3000);
  t.strictSame([a.isLeader(), a.hasOtherLeader(), server.lease.spec.leaseTransitions], [false, true, 1]);
  await Promise.all([a.stop(), b.stop()]);
  t.equal(clock.pendingTimers(), 0);
});

t.test('deleting the Lease makes no second leader', async (t) => {
  const { clock, server, candidate } = leaseServer();
  const a = candidate('a');
  await clock.advance(1000);
  const b = candidate('b');
  await clock.advance(1500);
  server.lease = undefined;
  await clock.advance(1000);
  t.strictSame([a.isLeader(), b.isLeader()], [true, false]);
  await clock.advance(30_000);
  t.strictSame([a.isLeader(), b.isLeader()], [true, false]);
});

t.test('a forbidden Lease means no known holder, and one line of log', async (t) => {
  const [clock, log] = [fakeClock(), recordingLogger()];
  const { client } = scriptedClient(() => refuse(403));
  const election = startElection({ client, clock, logger: log, namespace: 'n', name: 'l', identity: 'a' });
  await clock.advance(120_000);
  t.strictSame([election.isLeader(), election.hasOtherLeader(), log.entries.length], [false, false, 1]);
  t.match(log.entries[0]?.fix, /leases/);
});

function statusWriter(answer: (request: KubeRequest) => unknown = () => ({})) {
  const [clock, leadership] = [fakeClock(), switchedLeadership()];
  const { client, requests } = scriptedClient(answer);
  const writer = createStatusWriter({ client, clock, logger, leadership, writesPerSecond: 10 });
  const resource = { group: 'g', version: 'v', plural: 'p' };
  const ask = (name: string, priority: 'state' | 'value', text: string | null = name) =>
    writer.request({ resource, name }, priority, () => (text === null ? undefined : { text }));
  return { clock, leadership, ask, written: () => requests.map(({ body }: any) => body.text) };
}

t.test('status writes keep to the budget, with states ahead of 10,000 values', async (t) => {
  const { clock, ask, written } = statusWriter();
  for (let index = 0; index < 50; index++) ask(`idle${index}`, 'state', null);
  for (let index = 0; index < 10_000; index++) ask(`v${index}`, 'value');
  await clock.advance(950);
  t.equal(written().length, 10, 'a render with nothing to write costs nothing');
  ask('v9999', 'state', 'old');
  ask('v9999', 'value', 'new');
  await clock.advance(200);
  t.strictSame(written().slice(10), ['new', 'v10']);
});

t.test('a failed status write is retried, unless its object has gone or the Lease has', async (t) => {
  let failures = 2;
  const { clock, ask, written, leadership } = statusWriter(({ path }) => {
    if (path.includes('gone')) refuse(404);
    if (failures-- > 0) refuse(500);
  });
  ask('gone', 'state');
  ask('flaky', 'state');
  await clock.advance(60_000);
  t.strictSame(written(), ['gone', 'flaky', 'flaky', 'flaky']);
  failures = 1;
  ask('late', 'state');
  await clock.advance(50);
  leadership.set(false);
  ask('follower', 'state');
  leadership.set(true);
  await clock.advance(60_000);
  t.strictSame([written().slice(4), clock.pendingTimers()], [['late'], 0]);
});

t.test('Events are limited for each object, and only the leader writes them', async (t) => {
  const [clock, leadership] = [fakeClock(), switchedLeadership()];
  const { client, requests } = scriptedClient(() => ({}));
  const recorder = createEventRecorder({ client, clock, logger, leadership, instance: 'i' });
  const record = (name: string, note: string) => {
    const regarding = { apiVersion: 'v1', kind: 'K', namespace: 'n', name };
    recorder.record({ regarding, type: 'Warning', reason: 'R', action: 'A', note });
  };
  for (let index = 0; index < 1000; index++) record('noisy', `note ${index}`);
  record('quiet', 'once');
  await clock.advance(10_000);
  t.equal(requests.length, 26);
  for (let index = 0; index < 1000; index++) record('quiet', 'once');
  await clock.advance(10_000);
  t.equal(requests.length, 26, 'repeats wait for the end of the minute');
  leadership.set(false);
  record('other', 'unheard');
  await clock.advance(120_000);
  t.equal(requests.length, 26);
  recorder.stop();
  t.equal(clock.pendingTimers(), 0);
});

t.test('lastTransitionTime moves with the status alone', async (t) => {
  const valid = { type: 'Valid', status: 'True', reason: 'A', message: 'a' } as const;
  const foreign = { ...valid, type: 'Foreign', lastTransitionTime: 'then' };
  const first = mergeConditions([foreign], [valid], 1, 1500);
  t.strictSame(first, [foreign, { ...valid, observedGeneration: 1, lastTransitionTime: '1970-01-01T00:00:01Z' }]);
  t.equal(mergeConditions(first, [valid], 1, 9000), first);
  hasFields(t, mergeConditions(first, [{ ...valid, reason: 'B' }], 2, 9000)[1], {
    reason: 'B',
    observedGeneration: 2,
    lastTransitionTime: '1970-01-01T00:00:01Z',
  });
  t.equal(
    mergeConditions(first, [{ ...valid, status: 'False' }], 1, 9000)[1]?.lastTransitionTime,
    '1970-01-01T00:00:09Z',
  );
});
