// Input that is past a stated limit, from a tenant and from clients.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { type ClientHttp2Session, connect, constants } from 'node:http2';
import { type AddressInfo, connect as connectTcp } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { connect as connectTls } from 'node:tls';
import { eventually } from '../eventually.ts';
import type { Replica, Scenario, Trial } from './trial.ts';

const nested = (opener: string, core: string, closer: string, depth: number) =>
  opener.repeat(depth) + core + closer.repeat(depth);

const DOCUMENTS: Record<string, string> = {
  '/wide': JSON.stringify(Array.from({ length: 5000 }, (_, index) => index)),
  '/deep': nested('[', '1', ']', 90),
  '/long': JSON.stringify(['a'.repeat(1_000_000)]),
  '/runs': JSON.stringify([`${'a'.repeat(5000)}!`]),
  '/page': `value{text="${'a'.repeat(5000)}!"} 1\n`,
};

type Setting = [collector: string, keys: Record<string, string>, refusal: RegExp];

function hostileSettings(url: string): Setting[] {
  const json = (path: string, key: string, refusal: RegExp): Setting => [
    'json-path',
    { endpoint: url + path, 'json-key': key, aggregator: 'sum' },
    refusal,
  ];
  const series = (selector: string, refusal: RegExp): Setting => [
    'scrape',
    { endpoint: `${url}/page`, series: selector },
    refusal,
  ];
  const formula = (expression: string, refusal: RegExp, inputs = '{a: input}'): Setting => [
    'formula',
    { expression, inputs },
    refusal,
  ];
  const doubling = Array.from({ length: 30 }, (_, n) => `k${n + 1}: &k${n + 1} [*k${n}, *k${n}]`).join(', ');
  return [
    json('/runs', "$[?(@ =~ '^(a+)+$')]", /EmptyResult/),
    json('/long', "$[?(@ =~ '(a|b){200}c')]", /LimitExceeded/),
    json('/long', "$[?(@ =~ '((a{100}){100}){100}')]", /InvalidConfiguration/),
    json('/wide', '$[?($[?($[?(@ > 0)])])]', /LimitExceeded/),
    json('/deep', `$${'..*'.repeat(12)}`, /LimitExceeded/),
    json('/deep', `$${'[0,0,0,0]'.repeat(40)}`, /LimitExceeded/),
    json('/deep', nested('$[?(', '1', ')]', 300), /nests more than/),
    series('value{text=~"(a+)+"}', /EmptyResult/),
    series('value{text=~".{999}.{999}"}', /too complex/),
    formula(nested('(', 'a', ')', 1000), /not valid CEL/),
    formula('[1,2,3].map(x, [1,2,3].map(y, x * y)).size()', /unexpected/),
    formula('"aaaa!".matches("(a+)+$") ? 1 : 0', /unexpected/),
    formula('a', /InvalidConfiguration/, `{k0: &k0 [x, x], ${doubling}}`),
    formula('a', /InvalidConfiguration/, nested('{a: ', 'x', '}', 20_000)),
    ['prometheus', { query: nested('abs(', 'up', ')', 3000) }, /InvalidConfiguration|EmptyResult/],
    ['prometheus', { query: 'up+'.repeat(60_000) }, /InvalidConfiguration/],
  ];
}

export const hostileTenant: Scenario = {
  name: 'hostile regexes, JSONPath, CEL and nesting',
  async run(trial) {
    const server = createServer(({ url = '' }, response) => response.end(DOCUMENTS[url]));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    trial.cleanup.defer(() => server.close().closeAllConnections());
    const { reader } = await trial.startReplica();
    await trial.load(reader);
    const settings = hostileSettings(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
    let slowestMs = 0;
    for (const [index, [collector, keys, refusal]] of settings.entries()) {
      await trial.autoscale(trial.neighbour, `m${index}`, collector, keys);
      const startedAt = Date.now();
      const refused = async () => {
        const { status, body } = await reader.read(trial.pathOf(`m${index}`, trial.neighbour));
        if (status !== 503 || !refusal.test(body)) throw new Error(`${status} ${body.slice(0, 500)}`);
        return true;
      };
      await eventually(`setting ${index} to be refused with ${refusal}`, refused, { timeoutMs: 30_000 });
      slowestMs = Math.max(slowestMs, Date.now() - startedAt);
    }
    trial.notes.push(`the slowest of ${settings.length} refusals came after ${slowestMs} ms`);
    await trial.hold({ full: 20, brief: 1 });
    const endedAt = Date.now();
    await trial.edit();
    await trial.recover(endedAt);
  },
};

const ignore = () => {};
const PROXIED = { 'x-remote-user': 'flooder', 'x-remote-group': 'system:masters' };

/** Each resolves once the adapter has turned it away. */
function attacksOn(trial: Trial, replica: Replica) {
  const { pki } = trial.rig.plane;
  const path = trial.pathOf('healthy1');
  const closed = (peer: NodeJS.EventEmitter) =>
    new Promise((resolve) => peer.on('error', ignore).once('close', resolve));

  function open(identity: object = {}, settings = {}): ClientHttp2Session {
    const session = connect(replica.url, { ca: pki.ca.cert, ...identity, settings, maxSendHeaderBlockLength: 2 ** 22 });
    trial.cleanup.defer(() => session.destroy());
    return session.on('error', ignore);
  }

  async function flood(session: ClientHttp2Session, send: () => unknown): Promise<void> {
    await eventually('a flooding client to be dropped', () => {
      for (let count = 0; count < 900 && !session.destroyed && !session.closed; count++) send();
      return session.destroyed || session.closed;
    });
  }

  return {
    async oversized() {
      const selector = (text: string) => replica.reader.read(`${path}?labelSelector=${encodeURIComponent(text)}`);
      assert.equal((await selector('a=b,'.repeat(5000))).status, 400);
      assert.equal((await selector(`a in ${'('.repeat(8000)}`)).status, 400);
      assert.equal((await replica.reader.read(trial.pathOf('x'.repeat(20_000)))).status, 400);
      const padding = 'x'.repeat(1_000_000);
      const http1 = await replica.read(path, { headers: { padding } }).catch(() => ({ status: 431 }));
      assert.equal(http1.status, 431);
      const stream = open(pki.frontProxy).request({ ':path': path, ...PROXIED, padding: padding.slice(0, 80_000) });
      let status: unknown;
      await closed(stream.on('response', (headers) => (status = headers[':status'])).resume());
      assert.notEqual(status, 200);
    },
    async slow() {
      const sockets = [];
      for (let count = 0; count < 300; count++) {
        const address = { host: '127.0.0.1', port: replica.port };
        const socket = count % 3 ? connectTcp(address) : connectTls({ ...address, ca: pki.ca.cert });
        if (count % 3 === 0) socket.write(`GET /healthz HTTP/1.1\r\nHost: a\r\nPadding: ${'x'.repeat(60_000)}`);
        sockets.push(closed(socket.resume()));
        await delay(2);
      }
      await Promise.all(sockets);
    },
    async neverReading() {
      const sessions = Array.from({ length: 8 }, () => open({}, { initialWindowSize: 0 }));
      await Promise.all(
        sessions.map(async (session) => {
          for (let count = 0; count < 900; count++) session.request({ ':path': '/healthz' }).on('error', ignore);
          await closed(session);
        }),
      );
    },
    async resetting() {
      const session = open(pki.frontProxy);
      await once(session, 'connect');
      const request = () => session.request({ ':path': path, ...PROXIED }).on('error', ignore);
      await flood(session, () => request().close(constants.NGHTTP2_CANCEL));
    },
  };
}

export const hostileClients: Scenario = {
  name: 'oversized requests, slow clients, stream floods',
  async run(trial) {
    const replica = await trial.startReplica();
    await trial.load(replica.reader);
    const attacks = attacksOn(trial, replica);
    for (let round = 0; round < (trial.rig.full ? 3 : 1); round++) {
      const startedAt = Date.now();
      await attacks.oversized();
      if (round === 0) trial.notes.push(`five oversized requests were refused in ${Date.now() - startedAt} ms`);
      await attacks.resetting();
      await Promise.all([attacks.slow(), delay(2000).then(() => attacks.neverReading())]);
    }
    const endedAt = Date.now();
    await trial.edit();
    await trial.recover(endedAt);
  },
};
