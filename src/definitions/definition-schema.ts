// The shape of a MetricDefinition's spec. The CRD, the reference, the adapter and `check` all take it from here.
import commonSchema from '../../schemas/common.json' with { type: 'json' };
import { camelCase } from '../support/letter-case.ts';
import type { Schema } from '../support/schema.ts';

/** The keys of a MetricDefinition's spec that no annotation has. */
export const DEFINITION_KEYS: Record<string, Schema> = {
  metricName: {
    description: "The name by which autoscalers ask for it. The default is the object's own name.",
    type: 'string',
    minLength: 1,
    maxLength: 1024,
  },
  alwaysActive: { description: 'Collects the metric even while no autoscaler refers to it.', type: 'boolean' },
};

/**
 * The common keys that may also stand inside a collector's block. People write `perReplica` there, and the API server
 * would drop it silently for a client without strict validation.
 */
export const COMMON_KEYS_IN_BLOCK: Record<string, Schema> = {
  perReplica: { description: 'The same as spec.perReplica.', type: 'boolean' },
};

export const PLUGIN_BLOCK: Schema = {
  description: 'A collector that the adapter loaded with --plugin.',
  type: 'object',
  additionalProperties: false,
  required: ['name'],
  properties: {
    name: { description: "The collector's name.", type: 'string', minLength: 1, maxLength: 253 },
    config: { description: "Its settings, which the adapter checks against the plugin's schema.", type: 'object' },
  },
};

/** `collectors` are those with a block of their own. A plugin's settings go under `plugin`. */
export function definitionSchema(collectors: readonly { name: string; schema: Schema }[]): Schema {
  const blocks = collectors.map(({ name, schema }): [string, Schema] => [
    camelCase(name),
    { ...schema, properties: { ...COMMON_KEYS_IN_BLOCK, ...schema.properties } },
  ]);
  return {
    description: 'Exactly one collector block, and the common keys.',
    type: 'object',
    additionalProperties: false,
    properties: { ...DEFINITION_KEYS, ...commonSchema.properties, ...Object.fromEntries(blocks), plugin: PLUGIN_BLOCK },
  };
}
