// The server stops at the first annotation that it cannot use. This finds them all, with the server's own rules.
import commonSchema from '../../../schemas/common.json' with { type: 'json' };
import { propertyFor } from '../../collectors/coerce.ts';
import type { Collector, Subject } from '../../collectors/collector.ts';
import type { CollectorFactory } from '../../collectors/factory.ts';
import { annotationsFor, type MetricAnnotation, splitAnnotations } from '../../definitions/annotations.ts';
import { HPA } from '../../definitions/autoscalers.ts';
import type { Autoscaler, MetricUse } from '../../definitions/definition.ts';
import { equalityLabels, fromLabelSelector } from '../../kube/selector.ts';
import { asMetricError, MetricError } from '../../support/errors.ts';
import { kebabCase } from '../../support/letter-case.ts';
import { didYouMean } from '../../support/nearest.ts';
import { own } from '../../support/records.ts';
import type { Schema } from '../../support/schema.ts';
import { misspeltFrom } from '../../support/spelling.ts';
import { fieldsAt, findAutoscalerKind, type InputObject, respell } from './input-object.ts';
import type { Checker } from './shape.ts';
import { storedObject } from './static-watcher.ts';

interface Configured {
  collector: Collector;
  annotations: MetricAnnotation[];
  /** The keys that the collector itself interprets, such as the one that `query-name` names. */
  adapted: Set<string>;
}

export function toAutoscaler(entry: InputObject): Autoscaler {
  return (findAutoscalerKind(entry.kind) ?? HPA).trim(storedObject(entry));
}

/** Undefined where the collector cannot be told, which resolution reports. */
function configured(use: MetricUse, autoscaler: Autoscaler, factory: CollectorFactory): Configured | undefined {
  try {
    const subject: Subject = { ...use, namespace: autoscaler.namespace, selector: fromLabelSelector(use.selector) };
    const annotations = annotationsFor(subject, autoscaler);
    const [collector, rival] = new Set(annotations.map((annotation) => factory.select(subject, annotation.collector)));
    if (!collector || rival) return undefined;
    const { specific } = splitAnnotations(annotations, collector.schema);
    const config = collector.adaptAnnotations?.(specific, equalityLabels(subject.selector)) ?? specific;
    return {
      collector,
      annotations,
      adapted: new Set(Object.keys(specific).filter((key) => !Object.hasOwn(config, key))),
    };
  } catch (error) {
    if (error instanceof MetricError) return undefined;
    throw error;
  }
}

function findSchema(key: string, { schema }: Collector): Schema | undefined {
  const owners: Schema[] = [schema, commonSchema];
  if (key.toLowerCase() === 'metric-backend') return commonSchema.properties.backend;
  return owners.flatMap((owner) => own(owner.properties, propertyFor(owner, key) ?? '') ?? [])[0];
}

function mendMetric(entry: InputObject, metric: Configured, queryNames: Set<unknown>, checker: Checker): void {
  const { collector, annotations, adapted } = metric;
  const written = fieldsAt(entry.object, 'metadata', 'annotations');
  const keys = [collector.schema, commonSchema].flatMap((schema) => Object.keys(fieldsAt(schema, 'properties')));
  const unused = [...keys.map(kebabCase), 'metric-backend'].filter(
    (known) => !annotations.some(({ key }) => key === known),
  );
  for (const { name, key, value } of annotations) {
    const path = ['metadata', 'annotations', name];
    const schema = findSchema(key, collector);
    const meant = schema ? undefined : misspeltFrom(key, unused);
    if (adapted.has(key) && (meant === undefined || queryNames.has(key))) continue;
    try {
      const owner = `the ${collector.name} collector`;
      if (!schema)
        throw new MetricError('InvalidConfiguration', `${owner} has no key "${key}"`, didYouMean(key, unused));
      checker.validator.validate(schema, value, { owner: `"${key}" of ${owner}` });
    } catch (error) {
      checker.findings.report('error', entry, path, asMetricError(error));
      // With none left, the metric would seem undefined.
      if (meant || annotations.some((other) => other.name !== name && other.name in written)) delete written[name];
      if (!meant) continue;
      const mended = name.slice(0, -key.length) + meant;
      written[mended] = value;
      respell(entry, path, mended);
    }
  }
}

/** Reports every annotation with a misspelt key or a value of the wrong form, and then mends or removes it. */
export function mendAnnotations(entry: InputObject, factory: CollectorFactory, checker: Checker): void {
  const autoscaler = toAutoscaler(entry);
  const queryNames = new Set<unknown>([
    ...Object.values(autoscaler.annotations),
    ...autoscaler.metrics.map(({ selector }) => selector?.matchLabels?.['query-name']),
  ]);
  for (const use of autoscaler.metrics) {
    const metric = configured(use, autoscaler, factory);
    if (metric) mendMetric(entry, metric, queryNames, checker);
  }
}
