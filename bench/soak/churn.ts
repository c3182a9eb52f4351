import { once } from 'node:events';
import { createServer, type RequestListener, type Server } from 'node:http';
import { CUSTOM, EXTERNAL } from '../../test/support/adapter.ts';
import type { Manifest } from '../../test/support/admin.ts';
import { eventually } from '../../test/support/eventually.ts';
import { stamp, Tally, Witness } from '../../test/support/faults/witness.ts';
import { startKubelet } from '../../test/support/kubelet.ts';
import { freePort } from '../../test/support/processes.ts';
import type { Reader } from '../../test/support/reader.ts';
import type { Stage } from '../stage.ts';
import { KINDS, type Kind, MAX_AGE_S, type Place } from './kinds.ts';

const NAMESPACES = 8;
const READ_PAUSE_MS = 3000;
/** How long a deleted pod may stay in answers. */
const POD_LINGERS_MS = 5000;
const GENERATED_MAX_AGE_S = 120;

interface Slot {
  kind: Kind;
  place: Place;
  objects: Manifest[];
  witness: Witness;
}

const answerAsSource: RequestListener = ({ url = '', headers }, response) => {
  if (url.startsWith('/hang')) return;
  if (url.startsWith('/error')) response.writeHead(500).end();
  else response.end(JSON.stringify({ value: stamp(Number(headers.authorization?.split(' ')[1])) }));
};

/** Keeps a constant number of metrics, none of which lasts. */
export async function startChurn({ plane, prometheus }: Stage, reader: Reader) {
  const tallies = { healthy: new Tally(), changing: new Tally(), failing: new Tally() };
  const counts = { created: 0, edited: 0, pods: 0, namespaces: 0 };
  const neverServed: string[] = [];
  const [sourcePort, podPort] = [await freePort(), await freePort()];
  const podIds = new Map<string, number>();
  const servers = new Map<string, Server>();
  const slots: Slot[] = [];
  let lastId = 0;
  let turn = 0;

  async function serve(key: string, host: string, port: number, listener: RequestListener): Promise<void> {
    if (servers.has(key)) return;
    const server = createServer(listener).listen(port, host);
    servers.set(key, server);
    await once(server, 'listening');
  }

  function close(key: string): void {
    servers.get(key)?.close().closeAllConnections();
    servers.delete(key);
  }

  await serve('source', '127.0.0.1', sourcePort, answerAsSource);
  plane.onStop(() => [...servers.keys()].forEach(close));
  startKubelet(plane, {
    async onStart({ metadata: { name } }, ip) {
      const id = ++lastId;
      counts.pods += 1;
      podIds.set(name, id);
      await serve(name, ip, podPort, ({ url = '' }, response) => {
        response.end(url.startsWith('/json') ? `{"value":${stamp(id)}}` : `value ${stamp(id)}\n`);
      });
    },
    onDelete({ metadata: { name } }) {
      close(name);
      setTimeout(() => podIds.delete(name), POD_LINGERS_MS).unref();
    },
  });

  /** Reads may fail while a metric is new or being edited, but not once it has served its new value. */
  function settle({ kind, place, witness }: Slot): void {
    if (kind.failing) return;
    const since = Date.now();
    witness.tally = tallies.changing;
    eventually(`${place.namespace}/${place.name}`, () => witness.newest > since || witness.stopped, {
      timeoutMs: 30_000,
    }).then(
      () => (witness.tally = tallies.healthy),
      (error) => neverServed.push(error.message),
    );
  }

  async function create(namespace: string, kindName: string): Promise<Slot> {
    const [kind, id] = [KINDS[kindName], ++lastId];
    const name = `${kindName}${id}`;
    const place = { namespace, name, prometheus, sourceUrl: `http://127.0.0.1:${sourcePort}`, podPort };
    const objects = kind.objects(place, id);
    await plane.apply(...objects);
    counts.created += 1;
    const path = kind.pods
      ? `${CUSTOM}/namespaces/${namespace}/pods/*/${name}?labelSelector=app%3D${name}`
      : `${EXTERNAL}/namespaces/${namespace}/${name}`;
    const witness = new Witness({
      read: () => reader.read(path),
      id,
      maxAgeS: kind === KINDS.generated ? GENERATED_MAX_AGE_S : MAX_AGE_S,
      tally: kind.failing ? tallies.failing : tallies.changing,
      pods: kind.pods ? podIds : undefined,
    });
    const slot = { kind, place, objects, witness: witness.start(READ_PAUSE_MS) };
    settle(slot);
    return slot;
  }

  async function edit(slot: Slot): Promise<void> {
    const { kind, place, witness } = slot;
    const id = ++lastId;
    if (!kind.failing) witness.tally = tallies.changing;
    if (!kind.pods) witness.expect(id);
    await plane.apply(...kind.objects(place, id));
    if (kind.pods) {
      const list = `/api/v1/namespaces/${place.namespace}/pods`;
      const [pod] = (await plane.get(`${list}?labelSelector=app%3D${place.name}`)).items;
      if (pod) await plane.raw('DELETE', `${list}/${pod.metadata.name}`);
    }
    counts.edited += 1;
    settle(slot);
  }

  function retire({ kind, place, witness }: Slot): void {
    witness.stop();
    kind.remove?.(place);
  }

  async function fillNamespace(position: number): Promise<void> {
    const namespace = await plane.namespace(`tenant-${++counts.namespaces}`);
    const names = Object.keys(KINDS);
    for (const [index, name] of names.entries()) slots[position * names.length + index] = await create(namespace, name);
  }

  for (let position = 0; position < NAMESPACES; position++) await fillNamespace(position);
  return {
    tallies,
    counts,
    neverServed,
    size: slots.length,
    /** Edits the next metric or, on every other round, replaces it. */
    async step(): Promise<void> {
      const [index, round] = [turn % slots.length, Math.floor(turn++ / slots.length)];
      const slot = slots[index];
      if ((index + round) % 2 === 0) return edit(slot);
      retire(slot);
      for (const object of slot.objects.toReversed()) await plane.remove(object);
      slots[index] = await create(slot.place.namespace, slot.place.name.replace(/\d+$/, ''));
    },
    /** Deletes the oldest namespace with all that is in it, and fills a new one. */
    async replaceNamespace(): Promise<void> {
      const oldest = `tenant-${counts.namespaces - NAMESPACES + 1}`;
      slots.filter(({ place }) => place.namespace === oldest).forEach(retire);
      await plane.remove(`/api/v1/namespaces/${oldest}`);
      await fillNamespace(counts.namespaces % NAMESPACES);
    },
    stop: () => slots.forEach(retire),
  };
}
