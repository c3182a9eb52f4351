// A killed leader and a rolling restart are in definitions/replicas.ts and api-server.test.ts.
import t from 'tap';
import {
  apiServerKilled,
  connectionsSilent,
  etcdCompacted,
  rbacWithdrawn,
  throttled,
} from '../support/faults/control-plane.ts';
import { startBriefRig, survives } from '../support/faults/survives.ts';

const rig = await startBriefRig(t);

t.test('etcd is compacted past a watch that was held back', (t) => survives(t, rig, etcdCompacted));
t.test('every connection to the API server goes silent', (t) => survives(t, rig, connectionsSilent));
t.test('the API server answers 429 to everything', (t) => survives(t, rig, throttled));
t.test('RBAC is withdrawn and restored', (t) => survives(t, rig, rbacWithdrawn));
t.test('the API server is killed', (t) => survives(t, rig, apiServerKilled));
