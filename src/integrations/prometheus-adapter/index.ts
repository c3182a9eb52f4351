import type { Flag } from '../../support/flags.ts';
import { ignoredFlags, logIgnoredFlags } from '../../support/ignored-flags.ts';
import type { Integration } from '../integration.ts';

const AUDIT_LOG = ['path', 'maxage', 'maxbackup', 'maxsize', 'format', 'mode', 'version'];

const IGNORED = [
  ...ignoredFlags('resources are looked up when they are needed', 'discovery-interval='),
  ...ignoredFlags('watches take the place of rate-limited polling', 'client-qps=', 'client-burst='),
  ...ignoredFlags(
    "the API server's own audit log has every read that it passes on",
    ...AUDIT_LOG.map((name) => `audit-log-${name}=`),
    'audit-log-compress',
    'audit-policy-file=',
    'audit-webhook-config-file=',
  ),
];

const flags: Flag[] = [
  { name: 'rules', aliases: ['config'], value: 'FILE', help: 'a prometheus-adapter configuration, reloaded on change' },
  {
    name: 'metrics-relist-interval',
    value: 'DURATION',
    default: '10m',
    help: "how often the rules' series are listed",
  },
  {
    name: 'metrics-max-age',
    value: 'DURATION',
    help: 'how far back the rules look for series; by default, and at least, the relist interval',
  },
  {
    name: 'rules-timeout',
    value: 'DURATION',
    default: '2s',
    help: 'how long a read that no autoscaler makes may wait',
  },
  {
    name: 'rules-on-nan',
    value: 'MODE',
    default: 'error',
    help: "error or zero: what a NaN in a rule's result means",
  },
  ...IGNORED,
];

export const prometheusAdapter: Integration = {
  flags,
  sources: [],
  kinds: [],
  permissions: () => [],
  checks: {
    onlineFlags: [{ name: 'rules', usedToCollect: true }],
    checkFiles: async (inputs) => (await import('./rule-files.ts')).checkRuleFiles(inputs),
  },
  async start(context) {
    logIgnoredFlags(IGNORED, context.flags, context.services.logger);
    const file = context.flags.text('rules');
    // Most installations have no rules, so the code for them is loaded only when it is needed.
    return file === undefined ? {} : (await import('./start.ts')).startRules(file, context);
  },
};
