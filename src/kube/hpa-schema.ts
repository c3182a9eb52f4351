import { choice, list, object, type Schema, text } from '../support/schema.ts';
import { METRIC_BLOCKS } from './hpa.ts';

const INT32 = 2 ** 31 - 1;

const integer = (minimum: number, maximum = INT32): Schema => ({ type: 'integer', minimum, maximum });
export const name = { type: 'string', minLength: 1 };
export const quantity = {
  type: 'string',
  pattern: '^\\+?(\\d+\\.?\\d*|\\.\\d+)([eE][+-]?\\d+|[KMGTPE]i|[numkMGTPE])?$',
};

const reference = object({ apiVersion: text, kind: name, name }, 'kind', 'name');
const expression = object({ key: text, operator: text, values: list(text) }, 'key', 'operator');
export const selector = object({
  matchLabels: { type: 'object', additionalProperties: text },
  matchExpressions: list(expression),
});
const metric = object({ name, selector }, 'name');
const target = object(
  {
    type: choice('Utilization', 'Value', 'AverageValue'),
    value: quantity,
    averageValue: quantity,
    averageUtilization: integer(1),
  },
  'type',
);

const metricSpec = object(
  {
    type: choice(...Object.keys(METRIC_BLOCKS)),
    resource: object({ name, target }, 'name', 'target'),
    containerResource: object({ name, container: name, target }, 'name', 'container', 'target'),
    pods: object({ metric, target }, 'metric', 'target'),
    object: object({ describedObject: reference, metric, target }, 'describedObject', 'metric', 'target'),
    external: object({ metric, target }, 'metric', 'target'),
  },
  'type',
);

const policy = object(
  { type: choice('Pods', 'Percent'), value: integer(1), periodSeconds: integer(1, 1800) },
  'type',
  'value',
  'periodSeconds',
);
const rules = object({
  stabilizationWindowSeconds: integer(0, 3600),
  selectPolicy: choice('Max', 'Min', 'Disabled'),
  policies: { type: 'array', items: policy, minItems: 1 },
  tolerance: quantity,
});

/** The fields that every kind of autoscaler has. */
export const SCALE_FIELDS = { scaleTargetRef: reference, minReplicas: integer(0), maxReplicas: integer(1) };

/** The fields and ranges that the API server accepts in an autoscaling/v2 `spec`, with quantities as text. */
export const HPA_SPEC_SCHEMA = object(
  {
    ...SCALE_FIELDS,
    metrics: list(metricSpec),
    behavior: object({ scaleUp: rules, scaleDown: rules }),
  },
  'scaleTargetRef',
  'maxReplicas',
);
