import { PassThrough } from 'node:stream';
import t from 'tap';
import { serveFlags } from '../../../src/app/serve/options.ts';
import { run, splitCommand } from '../../../src/cli/run.ts';
import { systemClock } from '../../../src/support/clock.ts';
import { Flags } from '../../../src/support/flags.ts';

const SHELL = { env: {}, program: '/usr/local/bin/tidegauge' };
const POD = { env: { KUBERNETES_SERVICE_HOST: '127.0.0.1' }, program: '/app/dist/tidegauge.js' };
const PLUGIN = { env: {}, program: '/usr/local/bin/kubectl-tidegauge' };

t.test("flags without a command start the server only for another adapter's Deployment", async (t) => {
  for (const line of ['--namespace shop', '--namespace=shop --v=2', '--kubeconfig=config', '-nshop -A']) {
    const args = line.split(' ');
    t.strictSame(splitCommand(args, SHELL), ['', []], line);
    t.strictSame(splitCommand(args, PLUGIN), ['', []]);
    t.strictSame(splitCommand(args, { ...PLUGIN, env: POD.env }), ['', []], 'kubectl may run in a pod');
    t.strictSame(splitCommand(args, POD), ['serve', ['--secure-port=443', ...args]]);
  }
  const old = ['--prometheus-server=http://prometheus.test'];
  t.strictSame(splitCommand(old, SHELL), ['serve', ['--secure-port=443', ...old]]);
  t.strictSame(splitCommand(old, PLUGIN), ['', []]);
});

t.test('a command is found among flags', async (t) => {
  t.strictSame(splitCommand(['-n', 'serve', 'explain', 'web'], PLUGIN), ['explain', ['-n', 'serve', 'web']]);
  t.strictSame(splitCommand(['--kubeconfig', 'serve', 'doctor'], PLUGIN), ['doctor', ['--kubeconfig', 'serve']]);
  t.strictSame(splitCommand(['--namespace=ops', 'serve'], PLUGIN), ['serve', ['--namespace=ops']]);
  t.strictSame(splitCommand(['-n', 'shop', '--help'], PLUGIN), ['help', []]);
});

t.test('`kubectl tidegauge --namespace shop` lists the commands, and exits with 2', async (t) => {
  const [stdin, stdout, stderr] = [new PassThrough(), new PassThrough(), new PassThrough()];
  const io = { stdin, stdout, stderr, env: {}, clock: systemClock, signal: AbortSignal.abort() };
  t.equal(await run(['--namespace', 'shop'], io, PLUGIN.program), 2);
  t.match(String(stderr.read()), /^Usage: tidegauge COMMAND/);
});

t.test('after "=", a value may begin with "--"', async (t) => {
  for (const { name } of serveFlags.filter(({ value }) => value)) {
    t.equal(new Flags(serveFlags, [`--${name}=--abc`]).text(name), '--abc', name);
  }
  t.throws(() => new Flags(serveFlags, ['--influxdb-token', '--shadow']), /needs a value/);
});
