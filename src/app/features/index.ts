import { datadog } from '../../integrations/datadog/index.ts';
import { delegation } from '../../integrations/delegation/index.ts';
import { kubeMetricsAdapter } from '../../integrations/kube-metrics-adapter/index.ts';
import { schedules } from '../../integrations/kube-metrics-adapter/schedules.ts';
import { rules } from '../../integrations/prometheus-adapter/index.ts';
import { formula } from '../../sources/formula/index.ts';
import { prometheus } from '../../sources/prometheus/index.ts';
import type { Feature } from '../feature.ts';
import { plugins } from './plugins.ts';
import { podSources } from './pod-sources.ts';
import { queues } from './queues.ts';
import { refresher } from './refresher.ts';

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
