// Turns a JSON Schema into the structural schema of a CRD. The adapter coerces numbers and letter case, so the API
// server is told to let those through. Defaults are only described: a stored object stays as its author wrote it.
import { NUMERIC_TEXT } from '../../src/support/schema.ts';
import type { Schema } from './schemas.ts';

const LIMITS = [
  'minimum',
  'maximum',
  'minLength',
  'maxLength',
  'minItems',
  'maxItems',
  'minProperties',
  'maxProperties',
];
const DURATION = String.raw`(?i)^\s*(0|([0-9.]+\s*(ns|us|µs|ms|s|m|h)\s*)+)$`;
const INTEGER = String.raw`^\s*[+-]?[0-9]+\s*$`;
const DECIMAL = String.raw`^\s*[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?\s*$`;
/** Lookarounds, backreferences and \u escapes, which the API server's regular expressions lack. */
const BEYOND_RE2 = /\(\?<?[=!]|\\[1-9u]/;

const FREE_FORM = { 'x-kubernetes-preserve-unknown-fields': true };
const INT_OR_STRING = { 'x-kubernetes-int-or-string': true };

function describe(schema: Schema): string {
  return [
    schema.description,
    // `kubectl explain` calls these objects, since they may be quoted.
    schema.type === 'number' && 'A number.',
    schema.type === 'integer' && 'A whole number.',
    schema.enum && `One of: ${schema.enum.join(', ')}.`,
    schema.default !== undefined && `Default: ${JSON.stringify(schema.default)}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

function limits(schema: Schema): Schema {
  const kept: Schema = Object.fromEntries(LIMITS.filter((name) => name in schema).map((name) => [name, schema[name]]));
  if ('exclusiveMinimum' in schema) Object.assign(kept, { minimum: schema.exclusiveMinimum, exclusiveMinimum: true });
  if ('exclusiveMaximum' in schema) Object.assign(kept, { maximum: schema.exclusiveMaximum, exclusiveMaximum: true });
  return kept;
}

function textPattern(schema: Schema): string | undefined {
  if (schema.enum) {
    const choices = schema.enum.map((choice) => String(choice).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
    return `(?i)^(${choices.join('|')})$`;
  }
  if (schema.format === 'duration') return DURATION;
  return schema.pattern && !BEYOND_RE2.test(schema.pattern) ? schema.pattern : undefined;
}

function objectShape({ properties, additionalProperties, required = [] }: Schema): Schema {
  // The API server drops an empty `properties`, which server-side apply would then see as drift.
  if (!properties || Object.keys(properties).length === 0) {
    if (typeof additionalProperties === 'object') return { additionalProperties: structural(additionalProperties) };
    return additionalProperties === false ? {} : FREE_FORM;
  }
  const needed = required.filter((name) => properties[name]?.default === undefined);
  return {
    ...(needed.length > 0 && { required: needed }),
    properties: Object.fromEntries(Object.entries(properties).map(([name, child]) => [name, structural(child, name)])),
  };
}

function shape(schema: Schema, name: string): Schema {
  switch (schema.type) {
    case 'object':
      return { type: 'object', ...objectShape(schema) };
    case 'array':
      return { type: 'array', items: structural(schema.items ?? {}) };
    case 'string':
      return { ...(NUMERIC_TEXT.test(name) ? INT_OR_STRING : { type: 'string' }), pattern: textPattern(schema) };
    case 'integer':
      return { ...INT_OR_STRING, pattern: INTEGER };
    case 'number':
      // Kubernetes has no type for "number or string", so the type is left open.
      return { ...FREE_FORM, pattern: DECIMAL, not: { enum: [true, false] } };
    case 'boolean':
      return { type: 'boolean' };
    default:
      return FREE_FORM;
  }
}

export function structural(schema: Schema, name = ''): Schema {
  return { description: describe(schema) || undefined, ...limits(schema), ...shape(schema, name) };
}
