import { globSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { SOURCES } from '../../src/app/registry.ts';

export const ROOT = join(import.meta.dirname, '..', '..');

/** A path from the repository's root, and what the file must hold. */
export type Generated = Map<string, string>;

export interface Schema {
  description?: string;
  type?: string;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  required?: string[];
  enum?: unknown[];
  default?: unknown;
  format?: string;
  pattern?: string;
  [keyword: string]: unknown;
}

export interface SchemaFile {
  name: string;
  path: string;
  schema: Schema;
}

export function readSchemas(pattern: string): SchemaFile[] {
  return globSync(pattern, { cwd: ROOT })
    .sort()
    .map((path) => ({
      name: basename(path, '.json'),
      path,
      schema: JSON.parse(readFileSync(join(ROOT, path), 'utf8')),
    }));
}

export function readSchema(name: string): Schema | undefined {
  return readSchemas(`schemas/${name}.json`)[0]?.schema;
}

export const COLLECTORS = SOURCES.map(({ name, schema }) => ({ name, schema: schema as Schema }));
