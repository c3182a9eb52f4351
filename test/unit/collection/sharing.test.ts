// A collection that several namespaces share must not wait behind the queue of any one of them.
import t from 'tap';
import { scriptedStore } from '../../support/collection.ts';

function clogged(options = {}) {
  const world = scriptedStore(options);
  for (let index = 0; index < 600; index++) {
    world.script.set(`hung-${index}`, { ms: 3_600_000 });
    world.define(`hung-${index}`, {}, 'noisy');
  }
  return world;
}

for (const [queue, options] of Object.entries({ lane: {}, budget: { backend: { requestsPerMinute: 600 } } })) {
  t.test(`a first value does not wait in the ${queue} of the namespace that asked first`, async (t) => {
    const { define, clock } = clogged(options);
    define('shared', {}, 'noisy');
    await clock.advance(100);
    const quiet = define('shared', {}, 'quiet');
    await clock.advance(600);
    t.equal(quiet.peek().sample?.value, 1);
  });

  t.test(`nor does a refresh, in that ${queue}`, async (t) => {
    const { define, clock, callsFor } = clogged(options);
    for (const namespace of ['noisy', 'quiet']) define('shared', { interval: '2s' }, namespace);
    await clock.advance(9000);
    t.ok(callsFor('shared').length >= 4, `${callsFor('shared').length} collections`);
  });
}

t.test('a collection that two namespaces wait for runs once', async (t) => {
  const { define, clock, callsFor } = clogged();
  define('shared', { interval: '1h' }, 'noisy');
  await clock.advance(100);
  define('shared', { interval: '1h' }, 'quiet');
  await clock.advance(60_000);
  t.equal(callsFor('shared').length, 1);
});
