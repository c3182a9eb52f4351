import commonSchema from '../../schemas/common.json' with { type: 'json' };
import { propertyFor } from '../collectors/coerce.ts';
import type { Collector, MetricType, Subject } from '../collectors/collector.ts';
import type { CollectorFactory } from '../collectors/factory.ts';
import type { Labels } from '../kube/objects.ts';
import { equalityLabels } from '../kube/selector.ts';
import { asMetricError, invalidConfiguration, type MetricError } from '../support/errors.ts';
import { didYouMean } from '../support/nearest.ts';
import type { Autoscaler, Claim, MetricUse, Origin, Refusal, Step } from './definition.ts';

const ANNOTATION_PREFIX = 'metric-config.';

const KEY = /^metric-config\.(?<type>[^./]+)\.(?<metric>[^/]+)\.(?<collector>[^./]+)\/(?<key>[^/]+)$/i;

export interface MetricAnnotation {
  /** The whole annotation key. */
  name: string;
  type: MetricType;
  metric: string;
  collector: string;
  key: string;
  value: string;
}

/** A mistake in an autoscaler's annotations that fails none of its metrics. */
export interface AnnotationWarning {
  annotation: string;
  problem: MetricError;
}

export function isMetricAnnotation(name: string): boolean {
  return name.toLowerCase().startsWith(ANNOTATION_PREFIX);
}

// Any word but "pods" and "object" means External, as it does for kube-metrics-adapter.
function parseMetricType(word: string): MetricType {
  const folded = word.toLowerCase();
  if (folded === 'pods') return 'Pods';
  return folded === 'object' ? 'Object' : 'External';
}

function parseAnnotation(name: string, value: string): MetricAnnotation | undefined {
  const groups = KEY.exec(name)?.groups;
  if (!groups) return undefined;
  const { type = '', metric = '', collector = '', key = '' } = groups;
  return { name, type: parseMetricType(type), metric, collector, key, value };
}

/** How a metric's name is written in an annotation key, which can hold neither `_` nor `:`. */
export function annotationSpelling(metric: string): string {
  return metric.replace(/[_:]/g, '-');
}

/** Returns the metric names that an annotation could mean. An exact match wins over a looser one. */
function matchMetricNames({ type, metric }: MetricAnnotation, metrics: readonly MetricUse[]): string[] {
  const names = [...new Set(metrics.filter((use) => use.type === type).map((use) => use.name))];
  if (names.includes(metric)) return [metric];
  const hyphenated = names.filter((name) => annotationSpelling(name) === metric);
  if (hyphenated.length > 0) return hyphenated;
  return names.filter((name) => annotationSpelling(name).toLowerCase() === annotationSpelling(metric).toLowerCase());
}

/** The annotations that configure one metric. Throws when one of them could mean two. */
export function annotationsFor(
  { type, name }: Pick<Subject, 'type' | 'name'>,
  autoscaler: Pick<Autoscaler, 'annotations' | 'metrics'>,
): MetricAnnotation[] {
  return Object.entries(autoscaler.annotations).flatMap(([key, value]) => {
    const annotation = parseAnnotation(key, value);
    const meant = annotation?.type === type ? matchMetricNames(annotation, autoscaler.metrics) : [];
    if (!annotation || !meant.includes(name)) return [];
    if (meant.length === 1) return [annotation];
    throw invalidConfiguration(
      `annotation ${key} could mean ${meant.join(' or ')}`,
      'rename one metric, or use a MetricDefinition',
      { path: [key] },
    );
  });
}

function findStrayError(name: string, metrics: readonly MetricUse[]): MetricError | undefined {
  const annotation = parseAnnotation(name, '');
  if (!annotation) {
    return invalidConfiguration(
      `annotation ${name} is malformed`,
      'write metric-config.<pods|object|external>.<metric>.<collector>/<key>',
    );
  }
  if (matchMetricNames(annotation, metrics).length > 0) return undefined;
  const written = name.slice(ANNOTATION_PREFIX.length, name.lastIndexOf('.', name.indexOf('/')));
  const valid = metrics.map((use) => `${use.type.toLowerCase()}.${annotationSpelling(use.name)}`);
  return invalidConfiguration(
    `annotation ${name} is for the ${annotation.type} metric "${annotation.metric}", which this autoscaler lacks`,
    didYouMean(written, valid, 'add the metric to spec.metrics, or remove the annotation'),
  );
}

export function strayAnnotations({ annotations, metrics }: Autoscaler): AnnotationWarning[] {
  return Object.keys(annotations)
    .filter(isMetricAnnotation)
    .flatMap((annotation) => {
      const problem = findStrayError(annotation, metrics);
      return problem ? [{ annotation, problem }] : [];
    });
}

function chooseCollector(factory: CollectorFactory, subject: Subject, annotations: MetricAnnotation[]): Collector {
  const written = annotations.length > 0 ? annotations : [{ name: '', collector: '' }];
  const chosen = written.map(({ name, collector: segment }) => {
    const collector = factory.select(subject, segment);
    if (collector) return collector;
    const fix = didYouMean(segment, factory.namesFor(subject), 'use another type of metric');
    const [code, what] = factory.named(segment)
      ? [undefined, `the ${segment} collector does not serve this ${subject.type} metric`]
      : (['UnknownCollector', `there is no collector "${segment}" for ${subject.type} metrics`] as const);
    throw invalidConfiguration(what, fix, { code, path: [name] });
  });
  return chosen.reduce((first, other) => {
    if (first === other) return first;
    throw invalidConfiguration(
      `the annotations name both ${first.name} and ${other.name}`,
      'use one collector for each metric',
    );
  });
}

/** Separates the common keys from the collector's own. A key that is in both schemas is the collector's. */
export function splitAnnotations(
  annotations: readonly MetricAnnotation[],
  schema: object,
): { common: Labels; specific: Labels } {
  const [common, specific] = [new Map<string, string>(), new Map<string, string>()];
  for (const { key, value } of annotations) {
    const isBackend = key.toLowerCase() === 'metric-backend';
    const shared = isBackend || (propertyFor(commonSchema, key) && !propertyFor(schema, key));
    const [table, name] = [shared ? common : specific, isBackend ? 'backend' : key];
    if (table.has(name) && table.get(name) !== value) {
      throw invalidConfiguration(`two annotations give "${name}" different values`, 'remove one', { path: [key] });
    }
    table.set(name, value);
  }
  return { common: Object.fromEntries(common), specific: Object.fromEntries(specific) };
}

function readSettings(
  collector: Collector,
  subject: Subject,
  annotations: MetricAnnotation[],
): Pick<Claim, 'common' | 'config'> {
  const { common, specific } = splitAnnotations(annotations, collector.schema);
  // Selector labels are settings too, which annotations override. A Pods metric's selector sets nothing.
  const labels = subject.type === 'Pods' ? {} : equalityLabels(subject.selector);
  const config = collector.adaptAnnotations?.(specific, labels) ?? specific;
  const annotated = new Set(Object.keys(config).map((key) => propertyFor(collector.schema, key)));
  const fromLabels = Object.entries(labels).filter(([key]) => {
    const property = key === 'type' ? undefined : propertyFor(collector.schema, key);
    return property !== undefined && !annotated.has(property);
  });
  return { common, config: { ...Object.fromEntries(fromLabels), ...config } };
}

const toOrigin = ({ name }: Autoscaler): Origin => ({ kind: 'annotation', name });

/** Returns undefined for a metric that annotations do not configure. Throws a MetricError. */
export function annotationClaim(
  factory: CollectorFactory,
  subject: Subject,
  autoscaler: Autoscaler,
): Claim | undefined {
  const annotations = annotationsFor(subject, autoscaler);
  if (annotations.length === 0 && !factory.claims(subject)) return undefined;
  const collector = chooseCollector(factory, subject, annotations);
  return { origin: toOrigin(autoscaler), collector: collector.name, ...readSettings(collector, subject, annotations) };
}

export function annotationStep(factory: CollectorFactory): Step {
  return {
    description: 'a metric-config annotation',
    claim(subject, autoscaler): Claim | Refusal | undefined {
      try {
        return annotationClaim(factory, subject, autoscaler);
      } catch (error) {
        return { origin: toOrigin(autoscaler), problem: asMetricError(error) };
      }
    },
  };
}
