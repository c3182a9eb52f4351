// The server's errors carry no path, but they name the key or quote the value that they are about.
import { annotationsFor } from '../../definitions/annotations.ts';
import type { Binding } from '../../definitions/definition.ts';
import { kebabCase } from '../../support/letter-case.ts';
import type { FieldPath } from '../input/manifests.ts';
import { descendants, type InputObject, pathText } from './input-object.ts';

export interface Setting {
  path: FieldPath;
  key: string;
  value: unknown;
}

/** The keys that an error means when it does not name one, by the words that it uses. */
const IMPLIED: [RegExp, string[]][] = [
  [/MetricBackend/, ['backend', 'metric-backend']],
  [/cycle|no MetricDefinition/, ['inputs']],
  [/JSONPath|json-/, ['json-key', 'json-eval']],
  [/./, ['query', 'expression', 'json-key', 'json-eval', 'series']],
];

/** The fields of an object's spec. */
export function specSettings({ object }: InputObject): Setting[] {
  return [...descendants(object.spec, ['spec'])].map(([path, value]) => ({ path, key: String(path.at(-1)), value }));
}

/** The annotations that configure a metric. */
export function annotationSettings({ subject, autoscaler }: Binding): Setting[] {
  try {
    const annotations = autoscaler ? annotationsFor(subject, autoscaler) : [];
    return annotations.map(({ name, key, value }) => ({ path: ['metadata', 'annotations', name], key, value }));
  } catch {
    // An annotation that could mean two metrics is itself the binding's problem.
    return [];
  }
}

export function settingNamed(settings: readonly Setting[], ...keys: string[]): Setting | undefined {
  return keys.flatMap((key) => settings.find((setting) => kebabCase(setting.key) === key) ?? [])[0];
}

/** Higher for a surer sign, and among equals for an earlier mention. */
function scoreOf({ path, key, value }: Setting, what: string, words: readonly string[]): number {
  const dotted = pathText(path.slice(1));
  if (path.length > 2 && words.includes(dotted)) return 5;
  if (typeof value === 'string' && what.includes(`"${value.trim()}"`)) return 4;
  const spellings = [key, kebabCase(key)];
  if (spellings.some((spelling) => what.includes(`"${spelling}"`))) return 3;
  const at = words.findIndex((word) => spellings.includes(word));
  // A collector's block, or a backend's, shares its name with words that most errors use.
  return at < 0 || (typeof value === 'object' && path.length === 2) ? 0 : 1 + 1 / (at + 1);
}

/** The setting that a problem is most likely about. */
export function blame(settings: readonly Setting[], what: string): FieldPath | undefined {
  const words = what.match(/[\w[\]-]+(?:\.[\w[\]-]+)*/g) ?? [];
  let best = { score: 0, path: undefined as FieldPath | undefined };
  for (const setting of settings) {
    const score = scoreOf(setting, what, words);
    if (score > best.score) best = { score, path: setting.path };
  }
  const implied = IMPLIED.flatMap(([sign, keys]) => (sign.test(what) ? keys : []));
  return best.path ?? settingNamed(settings, ...implied)?.path;
}
