import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv';
import { DURATION_FIX, parseDuration } from '../support/duration.ts';
import { invalidConfiguration, type MetricError } from '../support/errors.ts';
import { kebabCase } from '../support/letter-case.ts';
import { didYouMean } from '../support/nearest.ts';
import { getOrCreate } from '../support/records.ts';
import { coerce, propertyFor, type Shape } from './coerce.ts';

export interface Wording {
  /** Whose keys they are: "the prometheus collector". */
  owner: string;
  /** Annotations spell their keys in kebab-case. */
  kebab?: boolean;
  /** None of the owner's keys was given. */
  isBare?: boolean;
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

function unknownKey(error: ErrorObject, wording: Wording, spell: (name: string) => string): MetricError {
  const key = String(error.params.additionalProperty);
  const shape = error.parentSchema as Shape;
  const twin = propertyFor(shape, key);
  if (twin) return invalidConfiguration(`${wording.owner} has "${spell(twin)}" twice`, `remove "${key}"`);
  const known = [...Object.keys(shape.properties ?? {}), ...(error.instancePath ? [] : (wording.neighbours ?? []))];
  const where = error.instancePath && ` in ${error.instancePath.slice(1).replaceAll('/', '.')}`;
  return invalidConfiguration(`${wording.owner} has no key "${key}"${where}`, didYouMean(key, known.map(spell)));
}

/** Annotations with none of the collector's own keys were probably meant to adjust a MetricDefinition. */
function missingKeyFix({ instancePath }: ErrorObject, { kebab, isBare }: Wording): string {
  return kebab && isBare && !instancePath
    ? 'add it, as annotations replace a MetricDefinition and do not extend it'
    : 'add it';
}

// A refused value is never quoted: it could be a password in the wrong place.
function describe(error: ErrorObject, wording: Wording): MetricError {
  const spell = (name: string): string => (wording.kebab && !error.instancePath ? kebabCase(name) : name);
  const [first = '', ...rest] = error.instancePath.split('/').slice(1);
  const path = [wording.kebab ? kebabCase(first) : first, ...rest].join('.');
  const setting = path ? `"${path}" of ${wording.owner}` : wording.owner;
  switch (error.keyword) {
    case 'additionalProperties':
      return unknownKey(error, wording, spell);
    case 'required':
      return invalidConfiguration(
        `${setting} lacks "${spell(String(error.params.missingProperty))}"`,
        missingKeyFix(error, wording),
      );
    case 'enum': {
      const choices = (error.params.allowedValues as unknown[]).join(', ');
      return invalidConfiguration(`${setting} has an unknown value`, `choose one of ${choices}`);
    }
    case 'format':
      return invalidConfiguration(`${setting} is not a duration`, DURATION_FIX);
    case 'type':
      return invalidConfiguration(
        `${setting} has the wrong type`,
        `write ${TYPE_WORDS[String(error.params.type)] ?? 'another value'}`,
      );
    default:
      return invalidConfiguration(
        `${setting} ${error.message?.replace('NOT', 'not') ?? 'is invalid'}`,
        'change it to fit',
      );
  }
}

/** Checks settings against the schemas in `schemas/`, compiling each on first use. */
export class Validator {
  readonly #compiled = new Map<object, ValidateFunction>();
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

  /** A copy of the settings with their types coerced and their defaults filled in. Throws a MetricError. */
  validate<Config>(schema: object, settings: unknown, wording: Wording): Config {
    const check = getOrCreate(this.#compiled, schema, () => this.#ajv.compile(schema));
    const config = coerce(settings, schema);
    if (check(config)) return config as Config;
    const errors = check.errors ?? [];
    // A misspelt key also shows as a missing one, and the spelling is the better clue.
    const error = errors.find(({ keyword }) => keyword === 'additionalProperties') ?? errors[0];
    throw error ? describe(error, wording) : invalidConfiguration(`${wording.owner} is invalid`, 'check its keys');
  }
}
