// Sources that misbehave. What they send meanwhile begins like an answer, with a number that must never be served.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { gzipSync } from 'node:zlib';
import { eventually } from '../eventually.ts';
import { MAX_AGE_S, type Scenario, type Trial } from './trial.ts';
import { stamp, type Witness } from './witness.ts';

const MIB = 2 ** 20;
const POISON = 7;

interface Format {
  keys(url: string): Record<string, string>;
  answer(this: void, value: number): string;
  /** An answer that is still valid after any amount of padding. */
  padding: Buffer;
  limit: number;
}

const FORMATS: Record<string, Format> = {
  'json-path': {
    keys: (endpoint) => ({ endpoint, 'json-key': '$.value' }),
    answer: (value) => `{"value":${value}}`,
    padding: Buffer.alloc(MIB, ' '),
    limit: 2 * MIB,
  },
  scrape: {
    keys: (endpoint) => ({ endpoint, series: 'value' }),
    answer: (value) => `value ${value}\n`,
    padding: Buffer.alloc(MIB, `#${' '.repeat(1022)}\n`),
    limit: 32 * MIB,
  },
  prometheus: {
    keys: (url) => ({ 'prometheus-server': url, query: 'vector(1)' }),
    answer: (value) => `{"status":"success","data":{"resultType":"scalar","result":[1,"${value}"]}}`,
    padding: Buffer.alloc(MIB, ' '),
    limit: 8 * MIB,
  },
};

type Misbehaviour = (response: ServerResponse, format: Format) => void;

const zipped = new Map<Buffer, Buffer>();

/** Gzip allows one member after another, so a bomb needs only one mebibyte to be compressed. */
function sendZipped(response: ServerResponse, head: string, mebibyte: Buffer, times: number): void {
  const member = zipped.get(mebibyte) ?? gzipSync(mebibyte);
  zipped.set(mebibyte, member);
  response.setHeader('content-encoding', 'gzip');
  response.write(Buffer.concat([gzipSync(head), ...Array<Buffer>(times).fill(member)]));
}

const costlyJson = (unit: string): Misbehaviour => {
  const mebibyte = Buffer.alloc(MIB, unit);
  return (response, { limit }) => {
    sendZipped(response, '[', mebibyte, limit / MIB - 1);
    response.end();
  };
};

const MISBEHAVIOURS = {
  hangs() {},
  trickles(response, { answer }) {
    response.write(answer(POISON));
    const timer = setInterval(() => response.write('\n'), 200);
    response.once('close', () => clearInterval(timer));
  },
  'never ends'(response, { answer, padding }) {
    response.write(answer(POISON));
    response.on('drain', () => response.write(padding)).write(padding);
  },
  'sends a 1 GiB gzip bomb'(response, { answer, padding }) {
    sendZipped(response, answer(POISON), padding, 1024);
    response.end();
  },
  'stalls just under the size limit': (response, { answer, padding, limit }) =>
    sendZipped(response, answer(POISON), padding, limit / MIB - 1),
  'nests JSON millions deep': costlyJson('['),
  'sends millions of JSON objects': costlyJson('{}, '),
  'stamps its samples in the future': (response) => void response.end(`value ${POISON} ${Date.now() + 3_600_000}\n`),
} satisfies Record<string, Misbehaviour>;

type Fault = keyof typeof MISBEHAVIOURS;

/** The first part of a path is the metric's id. */
async function startSource(trial: Trial) {
  const metrics = new Map<number, { format: Format; fault: Fault }>();
  const state = { faulty: false };
  const server = createServer((request, response) => {
    const id = Number(request.url?.split('/')[1]);
    const { format, fault } = metrics.get(id)!;
    request.resume();
    if (state.faulty) MISBEHAVIOURS[fault](response, format);
    else response.end(format.answer(stamp(id)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  trial.cleanup.defer(() => server.close().closeAllConnections());
  return { server, metrics, state, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

/** `copies` metrics for each fault and each of the three collectors that speak HTTP. */
function misbehaving(name: string, faults: Fault[], copies: number): Scenario {
  return {
    name,
    async run(trial) {
      const [{ reader }, source] = await Promise.all([trial.startReplica(), startSource(trial)]);
      const following: Promise<Witness>[] = [];
      for (const fault of faults.flatMap((fault) => Array<Fault>(copies).fill(fault))) {
        // Only a page of metrics has timestamps of its own.
        for (const collector of fault.includes('future') ? ['scrape'] : Object.keys(FORMATS)) {
          const [id, format] = [trial.nextId(), FORMATS[collector]];
          source.metrics.set(id, { format, fault });
          await trial.autoscale(trial.neighbour, `m${id}`, collector, format.keys(`${source.url}/${id}`));
          const read = () => reader.read(trial.pathOf(`m${id}`, trial.neighbour));
          following.push(trial.follow(`m${id}`, id, read, trial.tallies.struck));
        }
      }
      const [witnesses] = await Promise.all([Promise.all(following), trial.load(reader)]);
      source.state.faulty = true;
      await trial.hold({ full: 40, brief: MAX_AGE_S });
      await eventually('every struck metric to be an error', () => witnesses.every(({ status }) => status === 503));
      assert.doesNotMatch([...trial.tallies.struck.failures.keys()].join('\n'), /^(?!503)/m);
      // The source is restarted.
      source.state.faulty = false;
      source.server.closeAllConnections();
      const endedAt = Date.now();
      await trial.edit();
      await trial.recover(endedAt);
    },
  };
}

const FAULTS = Object.keys(MISBEHAVIOURS) as Fault[];

export const eachSourceFault = FAULTS.map((fault) => misbehaving(`source ${fault}`, [fault], 20));
export const allSourceFaults = misbehaving('sources misbehave in every way at once', FAULTS, 2);
