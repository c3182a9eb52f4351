import type { OptionPolicy } from '../definitions/options.ts';
import { isDnsLabel } from '../kube/names.ts';
import { parseSelector, type Selector } from '../kube/selector.ts';
import { type Flag, type Flags, UsageError } from '../support/flags.ts';

export const resolutionFlags: readonly Flag[] = [
  {
    name: 'watch-namespaces',
    value: 'NAMES',
    help: 'serve and watch only these namespaces; comma-separated or repeated',
  },
  { name: 'namespace-selector', value: 'SELECTOR', help: 'serve only the namespaces with these labels' },
  { name: 'watch-hpas', default: 'true', help: 'watch HorizontalPodAutoscalers' },
  { name: 'watch-wpas', default: 'true', help: 'watch WatermarkPodAutoscalers, once their CRD is there' },
  {
    name: 'max-definitions-per-namespace',
    value: 'COUNT',
    default: '10000',
    help: "the most metrics of one namespace that are collected, counting each autoscaler's and each formula input",
  },
  {
    name: 'min-interval',
    value: 'DURATION',
    default: '1s',
    help: 'the least interval and max-age that a definition may set',
  },
  {
    name: 'default-collection-interval',
    value: 'DURATION',
    help: 'the interval of definitions that set none; unset, collection follows the reads',
  },
  {
    name: 'default-max-age',
    value: 'DURATION',
    default: '2m',
    aliases: ['metrics-ttl'],
    help: 'the max-age of definitions that set none, unless three intervals are longer',
  },
];

export interface ResolutionOptions {
  /** Undefined for all. */
  namespaces: string[] | undefined;
  namespaceSelector: Selector | undefined;
  watchHpas: boolean;
  watchWpas: boolean;
  maxDefinitionsPerNamespace: number;
  policy: OptionPolicy;
}

function readPolicy(flags: Flags): OptionPolicy {
  const minIntervalMs = flags.duration('min-interval') ?? 0;
  const [defaultIntervalMs, defaultMaxAgeMs] = ['default-collection-interval', 'default-max-age'].map((name) => {
    const ms = flags.duration(name) || undefined;
    if (ms !== undefined && ms < minIntervalMs) throw new UsageError(`--${name} is below --min-interval; raise it`);
    return ms;
  });
  return { minIntervalMs, defaultIntervalMs, defaultMaxAgeMs };
}

export function readResolutionOptions(flags: Flags): ResolutionOptions {
  const namespaces = [...new Set(flags.list('watch-namespaces').map((name) => name.toLowerCase()))];
  const misnamed = namespaces.find((name) => !isDnsLabel(name));
  if (misnamed)
    throw new UsageError(`--watch-namespaces cannot hold "${misnamed}"; list namespaces' names, like shop,billing`);
  return {
    namespaces: namespaces.length > 0 ? namespaces : undefined,
    namespaceSelector: flags.parse('namespace-selector', parseSelector),
    watchHpas: flags.boolean('watch-hpas'),
    watchWpas: flags.boolean('watch-wpas'),
    maxDefinitionsPerNamespace: flags.number('max-definitions-per-namespace', 1) ?? 0,
    policy: readPolicy(flags),
  };
}

/** The mode of a metric whose autoscaler and namespace set none. */
export function readDefaultMode(flags: Flags): 'serve' | 'shadow' {
  return flags.boolean('shadow') ? 'shadow' : 'serve';
}
