import type { Feature } from '../feature.ts';
import { datadog } from './datadog.ts';
import { delegation } from './delegation.ts';
import { formula } from './formula.ts';
import { kubeMetricsAdapter } from './kube-metrics-adapter.ts';
import { plugins } from './plugins.ts';
import { podSources } from './pod-sources.ts';
import { prometheus } from './prometheus.ts';
import { queues } from './queues.ts';
import { refresher } from './refresher.ts';
import { rules } from './rules.ts';
import { schedules } from './schedules.ts';

/** The last four stand in the order of resolution, which follows annotations and MetricDefinitions. */
export const FEATURES: readonly Feature[] = [
  prometheus,
  podSources,
  queues,
  schedules,
  formula,
  kubeMetricsAdapter,
  plugins,
  datadog,
  rules,
  refresher,
  delegation,
];
