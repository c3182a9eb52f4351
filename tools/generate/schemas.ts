import { globSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';

export const ROOT = join(import.meta.dirname, '..', '..');

/** A path from the repository's root, and what the file must hold. */
export type Generated = Map<string, string>;

export function readSchemas(pattern: string): { name: string; path: string; schema: Record<string, unknown> }[] {
  return globSync(pattern, { cwd: ROOT })
    .sort()
    .map((path) => ({
      name: basename(path, '.json'),
      path,
      schema: JSON.parse(readFileSync(join(ROOT, path), 'utf8')),
    }));
}
