import { isRecord } from '../../src/support/records.ts';
import patch from './cluster-backend.patch.json' with { type: 'json' };
import { type Generated, readSchema } from './schemas.ts';

function merge(base: unknown, changes: unknown): unknown {
  if (!isRecord(base) || !isRecord(changes)) return changes;
  const changed = Object.entries(changes).map(([key, value]) => [key, merge(base[key], value)]);
  return { ...base, ...Object.fromEntries(changed) };
}

/** A ClusterMetricBackend is a MetricBackend with a few more fields. */
export function generateClusterBackend(): Generated {
  const $comment =
    'Generated from schemas/backend.json and tools/generate/cluster-backend.patch.json by "npm run generate".';
  const schema = merge({ $comment, ...readSchema('backend') }, patch);
  return new Map([['schemas/cluster-backend.json', `${JSON.stringify(schema, null, 2)}\n`]]);
}
