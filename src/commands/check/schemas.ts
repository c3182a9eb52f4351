// The shapes of the kinds that `schemas/` does not describe.
import backendSchema from '../../../schemas/backend.json' with { type: 'json' };
import clusterBackendSchema from '../../../schemas/cluster-backend.json' with { type: 'json' };
import commonSchema from '../../../schemas/common.json' with { type: 'json' };
import type { CollectorFactory } from '../../collectors/factory.ts';
import { CRD_FIELDS } from '../../generated/crd-fields.ts';
import { camelCase } from '../../support/letter-case.ts';
import { HPA_SPEC_SCHEMA } from '../input/hpa-schema.ts';
import { choice, list, object, type Schema, text } from '../input/schema.ts';
import { fieldsAt } from './input-object.ts';

type Properties = Record<string, Schema>;

const anything = (...keys: string[]): Properties => Object.fromEntries(keys.map((key) => [key, {}]));

const integer: Schema = { type: 'integer' };
const map: Schema = { type: 'object' };

const {
  scaleTargetRef = {},
  minReplicas = {},
  maxReplicas = {},
  metrics: v2Metrics,
} = HPA_SPEC_SCHEMA.properties ?? {};
const v2Metric = v2Metrics?.items?.properties ?? {};
const { metric, target } = v2Metric.pods?.properties ?? {};
const { name = {}, selector = {} } = metric?.properties ?? {};
const { value: quantity = {}, averageUtilization: percent = {} } = target?.properties ?? {};

const usage = { name, targetAverageUtilization: percent, targetAverageValue: quantity };
const sizes = { scaleTargetRef, minReplicas, maxReplicas };

/** Of autoscaling/v2beta1, and of the annotation in which autoscaling/v1 carries them. */
export const OLD_METRICS = list(
  object(
    {
      type: v2Metric.type ?? {},
      resource: object(usage, 'name'),
      containerResource: object({ ...usage, container: name }, 'name', 'container'),
      pods: object({ metricName: name, selector, targetAverageValue: quantity }, 'metricName'),
      object: object(
        { target: scaleTargetRef, metricName: name, selector, targetValue: quantity, averageValue: quantity },
        'target',
        'metricName',
      ),
      external: object(
        { metricName: name, metricSelector: selector, targetValue: quantity, targetAverageValue: quantity },
        'metricName',
      ),
    },
    'type',
  ),
);

const HPA_SPECS: Properties = {
  'autoscaling/v1': object({ ...sizes, targetCPUUtilizationPercentage: percent }, 'scaleTargetRef', 'maxReplicas'),
  'autoscaling/v2beta1': object({ ...sizes, metrics: OLD_METRICS }, 'scaleTargetRef', 'maxReplicas'),
};

const watermarks = { metricSelector: selector, highWatermark: quantity, lowWatermark: quantity };
const wpaMetric = object({
  type: choice('External', 'Resource'),
  external: object({ metricName: name, ...watermarks }, 'metricName'),
  resource: object({ name, ...watermarks }, 'name'),
});

const period = object(
  {
    startTime: text,
    endTime: text,
    days: list(choice('Sun', 'Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat')),
    timezone: text,
  },
  'startTime',
  'days',
  'timezone',
);
const schedule = object(
  { type: choice('OneTime', 'Repeating'), value: integer, durationMinutes: integer, date: text, endDate: text, period },
  'type',
  'value',
);
const SCHEDULE_SPEC = object({ scalingWindowDurationMinutes: integer, schedules: list(schedule) }, 'schedules');

const SPECS: Properties = {
  // Its controller has many more settings, which differ between releases.
  WatermarkPodAutoscaler: {
    ...object({ ...sizes, algorithm: text, metrics: list(wpaMetric) }, 'scaleTargetRef'),
    additionalProperties: true,
  },
  DatadogMetric: object({ query: text, maxAge: text, timeWindow: text, externalMetricName: text }, 'query'),
  ScalingSchedule: SCHEDULE_SPEC,
  ClusterScalingSchedule: SCHEDULE_SPEC,
  MetricBackend: backendSchema,
  ClusterMetricBackend: clusterBackendSchema,
  // It depends on the collectors, and is checked once they are known.
  MetricDefinition: map,
};

const METADATA = object({
  ...anything('name', 'namespace', 'generateName', 'uid', 'resourceVersion', 'generation', 'selfLink', 'finalizers'),
  ...anything('creationTimestamp', 'deletionTimestamp', 'deletionGracePeriodSeconds', 'ownerReferences'),
  ...anything('managedFields'),
  labels: map,
  annotations: map,
});

export function objectSchema(kind: string, apiVersion: string): Schema {
  const spec = SPECS[kind] ?? HPA_SPECS[apiVersion] ?? HPA_SPEC_SCHEMA;
  return object({ ...anything('apiVersion', 'kind', 'status'), metadata: METADATA, spec }, 'spec');
}

/** A plugin's settings go under `plugin`, since the CRD has no block of its name. */
export function definitionSchema(factory: CollectorFactory): Schema {
  const inCrd = fieldsAt(CRD_FIELDS, 'metricdefinitions.tidegauge.dev');
  const blocks = factory.all().map(({ name, schema }): [string, Schema] => [camelCase(name), schema]);
  return object({
    metricName: name,
    alwaysActive: { type: 'boolean' },
    ...commonSchema.properties,
    ...Object.fromEntries(blocks.filter(([block]) => Object.hasOwn(inCrd, block))),
    plugin: object({ name, config: map }, 'name'),
  });
}
