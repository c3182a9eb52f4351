import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv';
import { DURATION_FIX, parseDuration } from '../support/duration.ts';
import { type FieldPath, invalidConfiguration, type MetricError, parsePathStep } from '../support/errors.ts';
import { kebabCase } from '../support/letter-case.ts';
import { didYouMean } from '../support/nearest.ts';
import { getOrCreate } from '../support/records.ts';
import type { Schema } from '../support/schema.ts';
import { coerce, propertyFor } from './coerce.ts';

/** One way in which a value departs from its schema. */
export interface Violation extends Pick<ErrorObject, 'keyword' | 'message'> {
  /** The path of the value that breaks the rule. For a missing or an unknown key, that value is the map. */
  path: FieldPath;
  schema: Schema;
  /** The key that is missing or unknown. */
  key?: string;
}

export interface Wording {
  /** Whose keys they are: "the prometheus collector". */
  owner: string;
  /** Annotations spell their keys in kebab-case. */
  kebab?: boolean;
  /** Replaces "add it" as the fix for a key that is missing at the top level. */
  missingKeyFix?: string;
  /** Further keys that a misspelt one may have meant. */
  neighbours?: readonly string[];
}

const TYPE_WORDS: Record<string, string> = {
  number: 'a number',
  integer: 'a whole number',
  boolean: 'true or false',
  string: 'text',
  array: 'a list',
  object: 'a map',
};

function toViolation({ keyword, message, instancePath, parentSchema, params }: ErrorObject): Violation {
  const steps = instancePath.split('/').slice(1);
  const path = steps.map((step) => parsePathStep(step.replaceAll('~1', '/').replaceAll('~0', '~')));
  const key = (params.additionalProperty ?? params.missingProperty) as string | undefined;
  return { keyword, message, path, schema: parentSchema as Schema, key };
}

/** A value is never quoted, because it could be a password in the wrong place. */
function describeValue({ keyword, message, schema }: Violation): [complaint: string, fix: string] {
  switch (keyword) {
    case 'enum':
      return ['has an unknown value', `choose one of ${schema.enum?.join(', ')}`];
    case 'format':
      return ['is not a duration', DURATION_FIX];
    case 'type':
      return ['has the wrong type', `write ${TYPE_WORDS[String(schema.type)] ?? 'another value'}`];
    default:
      return [message?.replace('NOT', 'not') ?? 'is invalid', 'change it to fit'];
  }
}

function describeUnknownKey({ path, schema, key = '' }: Violation, wording: Wording): MetricError {
  const { owner, kebab, neighbours = [] } = wording;
  const isTop = path.length === 0;
  const spell = (name: string): string => (kebab && isTop ? kebabCase(name) : name);
  const details = { code: 'UnknownKey', path: [...path, key] } as const;
  const twin = propertyFor(schema, key);
  if (twin) return invalidConfiguration(`${owner} has "${spell(twin)}" twice`, `remove "${key}"`, details);
  const known = [...Object.keys(schema.properties ?? {}), ...(isTop ? neighbours : [])];
  const what = `${owner} has no key "${key}"${isTop ? '' : ` in ${path.join('.')}`}`;
  return invalidConfiguration(what, didYouMean(key, known.map(spell)), details);
}

export function describeViolation(violation: Violation, wording: Wording): MetricError {
  const { keyword, path, key = '' } = violation;
  if (keyword === 'additionalProperties') return describeUnknownKey(violation, wording);
  const { owner, kebab, missingKeyFix } = wording;
  const spell = (name: string | number, depth: number): string | number =>
    kebab && depth === 0 ? kebabCase(String(name)) : name;
  const setting = path.length > 0 ? `"${path.map(spell).join('.')}" of ${owner}` : owner;
  if (keyword === 'required') {
    const fix = (path.length === 0 && missingKeyFix) || 'add it';
    const what = `${setting} lacks "${spell(key, path.length)}"`;
    return invalidConfiguration(what, fix, { code: 'MissingKey', path: [...path, key] });
  }
  const [complaint, fix] = describeValue(violation);
  return invalidConfiguration(`${setting} ${complaint}`, fix, { path });
}

/** Checks values against JSON Schemas, and compiles each schema on first use. */
export class Validator {
  /** The key is the schema's text, because `check` builds an equal schema for each object of a kind. */
  readonly #byText = new Map<string, ValidateFunction>();
  readonly #byIdentity = new WeakMap<object, ValidateFunction>();
  readonly #ajv = new Ajv({
    allErrors: true,
    verbose: true,
    useDefaults: true,
    strictSchema: false,
    strictTypes: false,
    ownProperties: true,
    // The meta-schema costs megabytes, and a test checks the schemas against it.
    meta: false,
    validateSchema: false,
    logger: false,
    formats: { duration: (text: string) => parseDuration(text) !== undefined },
  });

  /** Returns every violation, taking the value's types as they are. It fills the schema's defaults into the value. */
  findViolations(schema: object, value: unknown): Violation[] {
    const check =
      this.#byIdentity.get(schema) ??
      getOrCreate(this.#byText, JSON.stringify(schema), () => this.#ajv.compile(schema));
    this.#byIdentity.set(schema, check);
    const violations = check(value) ? [] : (check.errors ?? []).map(toViolation);
    // A misspelt key also shows as a missing one, and the spelling is the better clue.
    const rank = ({ keyword }: Violation): number => (keyword === 'additionalProperties' ? 0 : 1);
    return violations.sort((a, b) => rank(a) - rank(b));
  }

  /** Returns every error in the settings, once their types have been coerced. */
  findErrors(schema: object, settings: unknown, wording: Wording): MetricError[] {
    return this.findViolations(schema, coerce(settings, schema)).map((each) => describeViolation(each, wording));
  }

  /** Returns a copy of the settings with their types coerced and their defaults filled in, or throws the first error. */
  validate<Config>(schema: object, settings: unknown, wording: Wording): Config {
    const config = coerce(settings, schema);
    const [first] = this.findViolations(schema, config);
    if (first) throw describeViolation(first, wording);
    return config as Config;
  }
}
