import commonSchema from '../../../schemas/common.json' with { type: 'json' };
import type { ReplayMetric } from '../../autoscaling/index.ts';
import { getIdentifier, metricName, targetOf } from '../../autoscaling/metric.ts';
import type { Subject } from '../../collectors/collector.ts';
import { Validator } from '../../collectors/validator.ts';
import { annotationsFor, splitAnnotations } from '../../definitions/annotations.ts';
import type { MetricUse } from '../../definitions/definition.ts';
import { trimMetricDefinition } from '../../definitions/metric-definitions.ts';
import { ignoresPerReplica, readOptions } from '../../definitions/options.ts';
import type { CommonConfig } from '../../generated/common.ts';
import type { MetricSpec } from '../../kube/hpa.ts';
import type { Labels } from '../../kube/objects.ts';
import { equalityLabels, fromLabelSelector } from '../../kube/selector.ts';
import { isRecord } from '../../support/records.ts';
import type { ValueOptions } from '../../values/options.ts';
import { createSeriesEvaluator } from '../../values/series.ts';
import type { Workload } from './workload.ts';

/** How Tidegauge would serve one metric. */
export interface Setup {
  subject: Subject;
  /** The keys that every collector takes. */
  common: Record<string, unknown>;
  /** The prometheus collector's own, if it is the one: as annotations, or as a MetricDefinition's block. */
  prometheus?: { annotations: Labels } | { block: Record<string, unknown> };
}

/** A resource's usage is read like a Pods metric's. */
function toSubjectType({ type }: MetricSpec): Subject['type'] {
  return type === 'Object' || type === 'External' ? type : 'Pods';
}

function toSubject(spec: MetricSpec, { hpa, namespace }: Workload): Subject {
  return {
    namespace,
    type: toSubjectType(spec),
    name: metricName(spec),
    selector: fromLabelSelector(getIdentifier(spec)?.selector),
    object: spec.object?.describedObject,
    target: hpa.spec.scaleTargetRef,
  };
}

function fromAnnotations(subject: Subject, workload: Workload): Setup | undefined {
  const { metadata, spec } = workload.hpa;
  const metrics = spec.metrics.filter(getIdentifier).map(
    (metric): MetricUse => ({
      type: toSubjectType(metric),
      name: metricName(metric),
      selector: undefined,
      targetType: 'Value',
      targetValue: undefined,
    }),
  );
  const texts = Object.entries(metadata.annotations ?? {}).map(([key, value]: [string, unknown]) => [
    key,
    String(value),
  ]);
  const annotations = annotationsFor(subject, { annotations: Object.fromEntries(texts) as Labels, metrics });
  if (annotations.length === 0) return undefined;
  const { common, specific } = splitAnnotations(annotations, {});
  const collectors = [equalityLabels(subject.selector).type, annotations[0]?.collector];
  const isPrometheus = collectors.some((name) => name?.toLowerCase() === 'prometheus');
  return { subject, common, prometheus: isPrometheus ? { annotations: specific } : undefined };
}

function fromDefinition(subject: Subject, { definitions }: Workload): Setup | undefined {
  const [definition, rival] = definitions
    .map(trimMetricDefinition)
    .filter((other) => !other.generated && other.metricName.toLowerCase() === subject.name.toLowerCase());
  if (!definition) return undefined;
  if (rival) throw new Error(`the MetricDefinitions ${definition.name} and ${rival.name} both claim it; remove one`);
  const { prometheus: block } = definition.spec;
  const common = Object.entries(definition.spec).filter(([key]) => Object.hasOwn(commonSchema.properties, key));
  return { subject, common: Object.fromEntries(common), prometheus: isRecord(block) ? { block } : undefined };
}

/** In the server's order: the autoscaler's annotations, then a MetricDefinition. */
export function setupOf(spec: MetricSpec, workload: Workload): Setup {
  const subject = toSubject(spec, workload);
  const found = getIdentifier(spec) && (fromAnnotations(subject, workload) ?? fromDefinition(subject, workload));
  return found ?? { subject, common: {} };
}

export function optionsOf(common: Setup['common'], spec: MetricSpec | undefined): ValueOptions {
  const wording = { owner: 'its definition', kebab: true };
  const options = readOptions(new Validator().validate<CommonConfig>(commonSchema, common, wording));
  const targetType = spec && targetOf(spec)?.type === 'Value' ? 'Value' : 'AverageValue';
  if (spec && ignoresPerReplica({ type: toSubjectType(spec), targetType })) options.perReplica = false;
  return options;
}

/** The server's steps from a source's value to its answer. It keeps a window, so each run needs its own. */
export function serveWith(options: ValueOptions): NonNullable<ReplayMetric['serve']> {
  const evaluate = createSeriesEvaluator(options);
  return (value, atMs, replicas) => evaluate(Number.isNaN(value) ? undefined : value, atMs, replicas);
}
