import type { CollectorServices } from '../../src/collectors/collector.ts';
import { createRuleCollector } from '../../src/integrations/prometheus-adapter/collector.ts';
import { RuleDiscovery } from '../../src/integrations/prometheus-adapter/discovery.ts';
import { parseRulesFile } from '../../src/integrations/prometheus-adapter/file.ts';
import type { Backend } from '../../src/net/backend.ts';
import type { OnNan } from '../../src/sources/prometheus/plan.ts';
import { rulesFile } from './chart-rules.ts';

const mapper: any = {
  forResource: async (name: string) =>
    ['pod', 'namespace'].includes(name)
      ? {
          group: '',
          version: 'v1',
          kind: name === 'pod' ? 'Pod' : 'Namespace',
          plural: `${name}s`,
          singular: name,
          namespaced: name === 'pod',
        }
      : undefined,
};

/** The rules' collector, once their series have been listed on `backend`, in a cluster of pods and namespaces. */
export async function discoverRules(services: CollectorServices, backend: Backend, file: object, onNan?: OnNan) {
  const { rules, findings } = parseRulesFile(rulesFile(file));
  const error = findings.find(({ severity }) => severity === 'error');
  if (error) throw new Error(error.message);
  const timing = { relistMs: 600_000, maxAgeMs: 600_000 };
  const discovery = new RuleDiscovery({ ...services, ...timing, backend, mapper, onChange() {} });
  discovery.use(rules);
  await discovery.tried;
  discovery.stop();
  return createRuleCollector(services, () => discovery.index, onNan);
}
