import { compile } from 'json-schema-to-typescript';
import { type Generated, readSchemas } from './schemas.ts';

/** ajv fills defaults in, so a property that has one is always there by the time the code sees it. */
function requireDefaults(_key: string, node: unknown): unknown {
  const { properties, required = [] } = (node ?? {}) as { properties?: Record<string, object>; required?: string[] };
  if (!properties) return node;
  const defaulted = Object.keys(properties).filter((name) => 'default' in properties[name]);
  return { ...(node as object), required: [...required, ...defaulted] };
}

export async function generateTypes(): Promise<Generated> {
  const files: Generated = new Map();
  for (const { name, path, schema } of readSchemas('schemas/**/*.json')) {
    const options = {
      bannerComment: `// Generated from ${path} by "npm run generate".`,
      additionalProperties: false,
      ignoreMinAndMaxItems: true,
      style: { singleQuote: true, printWidth: 120 },
    };
    files.set(
      `src/generated/${name}.ts`,
      await compile(JSON.parse(JSON.stringify(schema), requireDefaults), name, options),
    );
  }
  return files;
}
