/** The part of JSON Schema in which Kubernetes's own kinds are described here. */
export interface Schema {
  type?: string;
  enum?: unknown[];
  pattern?: string;
  default?: unknown;
  minimum?: number;
  maximum?: number;
  minLength?: number;
  minItems?: number;
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  /** Unless it is false, `check` refuses only a near miss of a property. */
  additionalProperties?: Schema | boolean;
}

/** The keys whose text Tidegauge's CRDs also take as a bare number. */
export const NUMERIC_TEXT = /(^port|Port|^id|Id)$/;

export const text: Schema = { type: 'string' };

export function object(properties: Record<string, Schema>, ...required: string[]): Schema {
  return { type: 'object', additionalProperties: false, properties, required };
}

export function list(items: Schema): Schema {
  return { type: 'array', items };
}

export function choice(...choices: string[]): Schema {
  return { type: 'string', enum: choices };
}
