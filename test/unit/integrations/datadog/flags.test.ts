import t from 'tap';
import type { Subject } from '../../../../src/collectors/collector.ts';
import type { Autoscaler } from '../../../../src/definitions/definition.ts';
import { trimDatadogMetric } from '../../../../src/integrations/datadog/datadog-metric.ts';
import { datadog } from '../../../../src/integrations/datadog/index.ts';
import { datadogSource } from '../../../../src/integrations/datadog/source/index.ts';
import type { IntegrationContext, StartedIntegration } from '../../../../src/integrations/integration.ts';
import type { KubeClient } from '../../../../src/kube/client.ts';
import type { Backend } from '../../../../src/net/backend.ts';
import type { SourceContext } from '../../../../src/sources/source.ts';
import { Flags } from '../../../../src/support/flags.ts';
import { hasFields, throwsWith } from '../../../support/assertions.ts';
import { plan, testServices } from '../../../support/services.ts';

const KEYS = { DD_API_KEY: 'api\n', DD_APP_KEY: ' app' };
const services = testServices(t, { kube: {} as KubeClient });
const load = trimDatadogMetric({ metadata: { namespace: 'shop', name: 'load' }, spec: { query: 'avg:load{*}' } });

/** Starts the integration over one DatadogMetric, shop/load. Nothing is collected. */
function assemble(args: string[], env: Record<string, string>, state = 'synced') {
  const watch = {
    state,
    get: (_namespace: string, name: string) => (name === 'load' && state === 'synced' ? load : undefined),
    inNamespace: () => [load],
  };
  const context = { flags: new Flags(datadogSource.flags, args), env, services, watcher: { watch: () => watch } };
  const defaults = datadogSource.defaultBackends!.read(context as unknown as SourceContext) as Record<string, Backend>;
  const collector = datadogSource.createCollector(context as unknown as SourceContext)!;
  const { step } = datadog.start(context as unknown as IntegrationContext) as StartedIntegration;
  const claim = (name: string) => {
    const subject: Subject = { namespace: 'shop', type: 'External', name, selector: [] };
    return step?.claim(subject, {} as Autoscaler);
  };
  return { defaults, claim, plan: (query: string) => plan(collector, { query }, { defaults }) };
}

t.test('the address and the keys', async (t) => {
  hasFields(t, assemble([], { ...KEYS, DD_SITE: 'datadoghq.eu' }).defaults.datadog, {
    urls: ['https://api.datadoghq.eu/'],
    headers: { 'DD-API-KEY': /^api$/, 'DD-APPLICATION-KEY': /^app$/ },
  });
  t.strictSame(assemble([], { DD_API_KEY: 'for tracing' }).defaults, {});
  const urls = ['--datadog-url=http://127.0.0.1:1', '--datadog-url=http://127.0.0.1:2'];
  for (const [args, env, message] of [
    [urls, {}, /needs keys/],
    [urls, { ...KEYS, DD_API_KEY_2: 'a' }, /set both DD_API_KEY_2 and DD_APP_KEY_2/],
    [['--datadog-url=datadoghq.eu'], KEYS, /--datadog-url: .* not a URL/],
    [['--datadog-template-env=DD_APP_KEY'], KEYS, /cannot list the key/],
    [['--datadog-template-env=STAGE'], KEYS, /STAGE, which is not set/],
  ] as const) {
    throwsWith(t, () => assemble([...args], env), { message });
  }
});

t.test('a long rollup raises the age limit and the window', async (t) => {
  hasFields(t, assemble(['--datadog-rollup=600'], KEYS).plan('avg:load{*}'), {
    request: { windowMs: 1_800_000 },
    defaults: { maxAgeMs: 1_830_000 },
  });
});

t.test('a reference never falls through to a later step', async (t) => {
  hasFields(t, assemble([], KEYS).claim('datadogmetric@load'), { config: { query: 'avg:load{*}' } });
  hasFields(t, assemble([], KEYS).claim('datadogmetric@lod'), { problem: { message: /did you mean "load"/ } });
  hasFields(t, assemble([], KEYS, 'syncing').claim('datadogmetric@load'), { problem: { reason: 'NotReady' } });
  hasFields(t, assemble([], KEYS, 'absent').claim('datadogmetric@load'), {
    problem: { message: /no DatadogMetric kind/ },
  });
  hasFields(
    t,
    assemble([], {}).claim('datadogmetric@load'),
    { problem: { reason: 'NotFound' } },
    'a delegate may answer',
  );
  t.equal(assemble([], KEYS).claim('load'), undefined);
});
