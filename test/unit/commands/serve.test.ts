import { PassThrough } from 'node:stream';
import t from 'tap';
import { run } from '../../../src/cli/run.ts';
import { supervise } from '../../../src/commands/serve/command.ts';
import { silentLogger } from '../../../src/support/logger.ts';
import { hasFields } from '../../support/assertions.ts';
import { fakeClock } from '../../support/fake-clock.ts';

async function tidegauge(...args: string[]) {
  const [stdin, stdout, stderr] = [new PassThrough(), new PassThrough(), new PassThrough()];
  const status = await run(args, { stdin, stdout, stderr, env: {}, clock: fakeClock(), signal: AbortSignal.abort() });
  return { status, stdout: String(stdout.read() ?? ''), stderr: String(stderr.read() ?? '') };
}

t.test('bad usage exits with 2 and says what was meant', async (t) => {
  const cases: [string[], RegExp][] = [
    [['sevre'], /did you mean "serve"/],
    [['serve', '--prometheus-sever=x'], /did you mean "--prometheus-server"/],
    [['serve', '--kubeconfig'], /needs a value/],
    [['serve', '--metrics-address=nowhere'], /write it like :7979/],
    [['serve', '--watch-hpas', 'false'], /--name=false/],
    [['serve', '--min-interval=5'], /write a duration/],
    [['serve', '--namespace-selector=a in'], /--namespace-selector: the label selector/],
  ];
  for (const [args, stderr] of cases) hasFields(t, await tidegauge(...args), { status: 2, stderr });
});

t.test('help and failures', async (t) => {
  hasFields(t, await tidegauge('--help'), { status: 0, stdout: /serve[^]*check[^]*explain[^]*replay[^]*doctor/ });
  hasFields(t, await tidegauge('serve', '-h'), { status: 0, stdout: /--prometheus-server/ });
  hasFields(t, await tidegauge('serve'), { status: 1, stderr: /kubeconfig/ });
});

t.test('the server gives up after ten minutes without its essential caches, and only then', async (t) => {
  for (const [missing, expected] of [
    [['HorizontalPodAutoscalers'], 1],
    [[], undefined],
  ] as const) {
    const [clock, stop] = [fakeClock(), new AbortController()];
    let status: number | undefined;
    const done = supervise(
      { missingEssentials: () => [...missing] },
      { clock, signal: stop.signal },
      silentLogger,
    ).then((code) => (status = code));
    await clock.advance(599_000);
    t.equal(status, undefined);
    await clock.advance(3_600_000);
    t.equal(status, expected);
    stop.abort();
    t.equal(await done, expected ?? 0);
  }
});
