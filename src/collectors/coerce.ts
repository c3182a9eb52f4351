import { parse as parseYaml } from 'yaml';
import { foldKey } from '../support/letter-case.ts';
import { parseBoolean, parseNumber } from '../support/numbers.ts';
import { isRecord, own } from '../support/records.ts';
import type { Schema } from '../support/schema.ts';

const MAX_YAML_ALIASES = 20;

/** Returns the property that a key means, whatever its letter case and separators. */
export function propertyFor(schema: Schema, key: string): string | undefined {
  const properties = schema.properties ?? {};
  if (Object.hasOwn(properties, key)) return key;
  const wanted = foldKey(key);
  return Object.keys(properties).find((name) => foldKey(name) === wanted);
}

function parseStructured(text: string): unknown {
  try {
    return parseYaml(text, { maxAliasCount: MAX_YAML_ALIASES, logLevel: 'error' });
  } catch {
    return text;
  }
}

function fromText(text: string, schema: Schema): unknown {
  switch (schema.type) {
    case 'number':
    case 'integer':
      return parseNumber(text) ?? text;
    case 'boolean':
      // An annotation that is merely present switches its key on.
      return text === '' || (parseBoolean(text) ?? text);
    case 'object':
      return parseStructured(text);
    case 'array':
      if (/^(?:\[|-\s)/.test(text) || schema.items?.type === 'object') return parseStructured(text);
      return text.split(/[,\n]/).flatMap((item) => item.trim() || []);
    default:
      return schema.enum?.find((choice) => String(choice).toLowerCase() === text.toLowerCase()) ?? text;
  }
}

function coerceRecord(record: Record<string, unknown>, schema: Schema): Record<string, unknown> {
  const others = isRecord(schema.additionalProperties) ? schema.additionalProperties : undefined;
  const taken = new Set(Object.keys(record));
  const entries = Object.entries(record).flatMap(([key, value]): [string, unknown][] => {
    if (value === null || value === undefined) return [];
    const meant = propertyFor(schema, key);
    // A second spelling of one key stays as typed, so that validation refuses it.
    const name = meant !== undefined && !taken.has(meant) ? meant : key;
    taken.add(name);
    const inner = own(schema.properties, name) ?? others;
    return [[name, inner ? coerce(value, inner) : value]];
  });
  return Object.fromEntries(entries);
}

/**
 * Copies a setting into the types that its schema wants. A value that does not fit is left for validation to refuse.
 */
export function coerce(given: unknown, schema: Schema): unknown {
  const value = typeof given === 'string' ? fromText(given.trim(), schema) : given;
  if (schema.type === 'string' && (typeof value === 'number' || typeof value === 'boolean')) return String(value);
  if (schema.type === 'object' && isRecord(value)) return coerceRecord(value, schema);
  if (schema.type !== 'array' || typeof value === 'string') return value;
  return (Array.isArray(value) ? value : [value]).map((item) => coerce(item, schema.items ?? {}));
}
