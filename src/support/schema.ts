/** The part of JSON Schema that settings and Kubernetes's kinds are described in. */
export interface Schema {
  description?: string;
  type?: string;
  enum?: unknown[];
  pattern?: string;
  default?: unknown;
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
  minItems?: number;
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
  /** For a map whose keys are not all listed. Of its unknown keys, `check` refuses only the near misses. */
  allowsOtherKeys?: boolean;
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
