import { isDeepStrictEqual } from 'node:util';
import type { Assembly, AssemblyContext, Feature } from '../../app/feature.ts';
import { readDefaultMode } from '../../app/resolution-flags.ts';
import type { Mode } from '../../definitions/definition.ts';
import { readControls } from '../../definitions/resolver.ts';
import type { Backend } from '../../net/backend.ts';
import { makeBackend } from '../../net/make-backend.ts';
import type { Environment } from '../../support/environment.ts';
import { type Flag, type Flags, UsageError, usage } from '../../support/flags.ts';
import { own } from '../../support/records.ts';
import { datadogAutogenerator } from './autogenerate.ts';
import { DATADOG_METRICS, type DatadogMetric, trimDatadogMetric } from './datadog-metric.ts';
import { startReporter } from './reporter.ts';
import { createDatadogCollector } from './source/collector.ts';
import type { TemplateVariables } from './source/query.ts';
import { datadogMetricStep, isServed, referencesTo } from './step.ts';

const FLAGS: readonly Flag[] = [
  {
    name: 'datadog-url',
    value: 'URL',
    help: "Datadog's API, used with DD_API_KEY and DD_APP_KEY (default https://api.$DD_SITE); repeat it for failover, the second with DD_API_KEY_2 and DD_APP_KEY_2 if it has keys of its own",
  },
  {
    name: 'datadog-template-env',
    value: 'NAME',
    help: 'an environment variable that Datadog queries may use as %%env_NAME%%; repeatable',
  },
  {
    name: 'datadog-cluster-name',
    value: 'NAME',
    help: 'what %%tag_kube_cluster_name%% stands for in Datadog queries (default $DD_CLUSTER_NAME)',
  },
  { name: 'datadog-aggregator', value: 'NAME', default: 'avg', help: 'the aggregator of generated Datadog queries' },
  { name: 'datadog-rollup', value: 'SECONDS', default: '30', help: 'the rollup of generated Datadog queries' },
  {
    name: 'datadog-max-age',
    value: 'DURATION',
    default: '2m',
    help: 'how old a Datadog point may be; at least three rollups',
  },
  { name: 'datadog-time-window', value: 'DURATION', default: '5m', help: 'the least that Datadog queries look back' },
];

function variable(env: Environment, name: string): string | undefined {
  return own(env, name)?.trim() || undefined;
}

/** A pair is never made of two endpoints' keys. */
function keysWith(suffix: string, env: Environment): Record<string, string> | undefined {
  const [apiKey, appKey] = [variable(env, `DD_API_KEY${suffix}`), variable(env, `DD_APP_KEY${suffix}`)];
  if (apiKey && appKey) return { 'DD-API-KEY': apiKey, 'DD-APPLICATION-KEY': appKey };
  if (suffix && (apiKey || appKey)) throw new UsageError(`set both DD_API_KEY${suffix} and DD_APP_KEY${suffix}`);
  return undefined;
}

function readEndpoints(flags: Flags, env: Environment): Backend[] {
  const urls = flags.list('datadog-url');
  const keys = keysWith('', env);
  if (!keys) {
    if (urls.length === 0) return [];
    throw new UsageError('--datadog-url needs keys; set DD_API_KEY and DD_APP_KEY in the environment');
  }
  if (urls.length === 0) urls.push(`https://api.${variable(env, 'DD_SITE') ?? 'datadoghq.com'}`);
  return urls.map((url, index) => {
    const name = index === 0 ? 'Datadog' : `Datadog endpoint ${index + 1}`;
    const headers = (index > 0 && keysWith(`_${index + 1}`, env)) || keys;
    return usage('datadog-url', () => makeBackend({ name, owner: 'operator', urls: [url], headers }));
  });
}

function templateVariables(flags: Flags, env: Environment): TemplateVariables {
  const variables = new Map<string, string>();
  for (const name of flags.list('datadog-template-env')) {
    if (/^DD_(API|APP)_KEY/.test(name)) throw new UsageError(`--datadog-template-env cannot list the key ${name}`);
    const value = variable(env, name);
    if (value === undefined) throw new UsageError(`--datadog-template-env lists ${name}, which is not set; set it`);
    variables.set(`env_${name}`, value);
  }
  const cluster = flags.text('datadog-cluster-name') ?? variable(env, 'DD_CLUSTER_NAME');
  return cluster ? variables.set('tag_kube_cluster_name', cluster) : variables;
}

function assembleDatadogMetrics(context: AssemblyContext, hasKeys: boolean): Assembly {
  const { flags, namespaces, invalidate, admits } = context;
  const relevantFields = (metric: DatadogMetric | undefined): unknown => [metric?.claim, metric?.alwaysActive];
  const metrics = context.watcher.watch({
    resource: DATADOG_METRICS,
    trim: trimDatadogMetric,
    onChange(next, previous) {
      if (metrics.state !== 'synced' || isDeepStrictEqual(relevantFields(next), relevantFields(previous))) return;
      invalidate((next ?? previous)?.namespace);
    },
    onState: () => invalidate(),
  });
  const serves = (metric: DatadogMetric): boolean => isServed(metric, hasKeys) && admits(metric.namespace);
  const modeIn = (namespace: string): Mode =>
    readControls(namespaces.get('', namespace)?.annotations).mode ?? readDefaultMode(flags);
  return {
    steps: [datadogMetricStep(metrics, hasKeys)],
    watches: [metrics],
    standing: () =>
      [...metrics.all()]
        .filter((metric) => metric.alwaysActive && serves(metric) && modeIn(metric.namespace) !== 'delegate')
        .map((metric) => ({ namespace: metric.namespace, name: referencesTo(metric)[0], claim: metric.claim })),
    serve: (runtime) => ({
      stop: startReporter({ ...runtime, metrics, clock: context.services.clock, serves, modeIn }),
    }),
    close: () => metrics.stop(),
  };
}

function assemble(context: AssemblyContext): Assembly {
  const { flags, env, services } = context;
  const endpoints = readEndpoints(flags, env);
  if (endpoints[0]) context.setDefaultBackend('datadog', endpoints[0]);
  const rollupSeconds = Math.round(flags.number('datadog-rollup', 1, 86_400) ?? 0);
  const aggregator = flags.choice('datadog-aggregator', ['avg', 'sum', 'min', 'max']) ?? 'avg';
  const collector = createDatadogCollector(services, {
    endpoints,
    variables: templateVariables(flags, env),
    maxAgeMs: Math.max(flags.duration('datadog-max-age') ?? 0, 3 * rollupSeconds * 1000),
    minWindowMs: flags.duration('datadog-time-window') ?? 0,
  });
  return {
    collectors: [collector],
    autogenerators: { datadog: datadogAutogenerator({ aggregator, rollupSeconds }) },
    // Files are checked without keys.
    ...assembleDatadogMetrics(context, endpoints.length > 0 || services.kube === undefined),
  };
}

export const datadog: Feature = { flags: FLAGS, assemble };
