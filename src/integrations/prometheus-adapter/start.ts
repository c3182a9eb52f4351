import { ceilingForRequest } from '../../answering/readers.ts';
import type { RestMapper } from '../../kube/client.ts';
import { createRestMapper } from '../../kube/rest-mapper.ts';
import { defaultPrometheus } from '../../sources/prometheus/index.ts';
import { MetricError } from '../../support/errors.ts';
import { UsageError, usage } from '../../support/flags.ts';
import { followFiles } from '../../support/follow-files.ts';
import type { Logger } from '../../support/logger.ts';
import type { IntegrationContext, StartedIntegration } from '../integration.ts';
import { createRuleCollector, createRuleStep } from './collector.ts';
import { RuleDiscovery } from './discovery.ts';
import { decodeRulesFile, formatFinding, parseRulesFile } from './file.ts';
import { RuleReads } from './reads.ts';
import type { Rule } from './rule.ts';
import type { RuleIndex } from './rule-index.ts';

const MIN_RELIST_MS = 1000;

const noCluster = (): Promise<never> =>
  Promise.reject(
    new MetricError('NotReady', 'labels cannot be mapped to resources without a cluster', 'connect to one'),
  );
const WITHOUT_CLUSTER: RestMapper = { forKind: noCluster, forResource: noCluster };

function load(file: string, text: string, logger: Logger): Rule[] {
  const { rules, findings } = parseRulesFile(text);
  const errors = findings.filter(({ severity }) => severity === 'error');
  if (errors.length > 0)
    throw new Error(errors.map((error) => `${file}:${error.line}: ${formatFinding(error)}`).join('\n'));
  for (const finding of findings) logger.warn({ file, line: finding.line }, formatFinding(finding));
  return rules;
}

export async function startRules(file: string, context: IntegrationContext): Promise<StartedIntegration> {
  const { flags, services } = context;
  const { kube: client, clock, logger } = services;
  const backend = await defaultPrometheus(flags);
  if (!backend) throw new UsageError('--rules has no Prometheus to ask; set --prometheus-server');
  const deadlineMs = flags.deadline('rules-timeout');
  const onNan = flags.choice('rules-on-nan', ['error', 'zero']);
  const relistMs = Math.max(flags.duration('metrics-relist-interval') ?? 0, MIN_RELIST_MS);
  const discovery = new RuleDiscovery({
    ...services,
    backend,
    mapper: client ? createRestMapper({ client, clock }) : WITHOUT_CLUSTER,
    relistMs,
    maxAgeMs: Math.max(flags.duration('metrics-max-age') ?? 0, relistMs),
    onChange: () => context.invalidate(),
  });
  const unfollow = usage('rules', () =>
    followFiles([file], services, ([text = '']) => discovery.use(load(file, text, logger)), decodeRulesFile),
  );
  const index = (): RuleIndex => discovery.index;
  return {
    collectors: [createRuleCollector(services, index, onNan)],
    step: createRuleStep(index),
    discovery: { firstAttempt: () => discovery.tried.then(() => []) },
    serve: (runtime) => ({
      wrapProvider: (inner) =>
        new RuleReads(inner, {
          ...services,
          client: runtime.client,
          admits: context.admits,
          backendFor: (namespace) => (namespace && context.backends.default(namespace, 'prometheus')) || backend,
          deadlineMs,
          onNan,
          index,
          getCeiling: (request, items) => ceilingForRequest(runtime.catalog, request, items),
        }),
    }),
    close() {
      unfollow();
      discovery.stop();
    },
  };
}
