import { Gauge, Registry } from 'prom-client';
import t from 'tap';
import { startMetricsServer } from '../../../src/reporting/telemetry/metrics-server.ts';

t.test('only /metrics is served, and a failure says nothing of its cause', async (t) => {
  const registry = new Registry();
  let broken = false;
  const gauge: Gauge = new Gauge({
    name: 'answer',
    help: 'A gauge.',
    registers: [registry],
    collect() {
      if (broken) throw new Error('CANARY');
      gauge.set(42);
    },
  });
  const server = await startMetricsServer(registry, { host: '127.0.0.1', port: 0 });
  t.teardown(() => server.close());
  const read = async (path: string) => {
    const response = await fetch(`http://127.0.0.1:${server.port}${path}`);
    return [response.status, response.headers.get('content-type'), await response.text()];
  };
  const page = [200, registry.contentType, '# HELP answer A gauge.\n# TYPE answer gauge\nanswer 42\n'];
  t.strictSame(await read('/metrics?a=b'), page);
  t.strictSame(await read('/'), [404, 'text/plain', 'only /metrics is here\n']);
  broken = true;
  t.strictSame(await read('/metrics'), [500, null, '']);
  broken = false;
  t.strictSame(await read('/metrics'), page);
});
