import { Validator } from '../../collectors/validator.ts';
import { asMetricError } from '../../support/errors.ts';
import { didYouMean } from '../../support/nearest.ts';
import { isRecord, own } from '../../support/records.ts';
import { NUMERIC_TEXT, type Schema } from '../../support/schema.ts';
import { misspeltFrom } from '../../support/spelling.ts';
import type { FieldPath } from '../input/manifests.ts';
import type { Findings } from './findings.ts';
import { type Fields, type InputObject, pathText, respell } from './input-object.ts';

/** Tidegauge's CRDs let quoted numbers, and any letter case of a choice, through the API server. No other kind does. */
export type Typing = 'exact' | 'lenient';

function takesAsTyped(value: unknown, { type, pattern }: Schema, path: FieldPath, typing: Typing): boolean {
  if (type === 'boolean') return typeof value === 'boolean';
  if (type !== 'string') return typing === 'lenient' || typeof value === 'number';
  // Of the other kinds' text, only quantities have a pattern.
  const takesNumbers = typing === 'exact' ? pattern !== undefined : NUMERIC_TEXT.test(String(path.at(-1)));
  return typeof value === 'string' || (takesNumbers && typeof value === 'number');
}

/** Finds every key and value of one object that the API server or the adapter would refuse. */
export class ShapeCheck {
  /** False once something that the schema requires is missing, or is past mending. */
  isWhole = true;
  readonly #entry: InputObject;
  readonly #findings: Findings;
  readonly #validator: Validator;
  readonly #typing: Typing;
  /** Of the maps that are being walked, outermost first. */
  readonly #enclosing: Schema[] = [];

  constructor(entry: InputObject, { findings, validator }: Checker, typing: Typing = 'exact') {
    this.#entry = entry;
    this.#findings = findings;
    this.#validator = validator;
    this.#typing = typing;
  }

  /** A copy with its keys spelt right and without the values that cannot be used. */
  mend(value: unknown, schema: Schema, path: FieldPath): unknown {
    if (schema.type === undefined) return value;
    if (schema.type === 'object') {
      if (isRecord(value)) return this.#record(value, schema, path);
      return this.#refuse(path, 'is not a map', 'put its keys under it');
    }
    if (schema.type !== 'array') return this.#leaf(value, schema, path);
    if (!Array.isArray(value)) return this.#refuse(path, 'is not a list', 'begin each item with "- "');
    const items = value.map((item, index) => this.mend(item, schema.items ?? {}, [...path, index]));
    if (!items.includes(undefined)) return items;
    this.isWhole = false;
    return items.filter((item) => item !== undefined);
  }

  #refuse(path: FieldPath, what: string, fix: string): undefined {
    this.#findings.error(this.#entry, path, `${pathText(path) || 'the object'} ${what}`, fix);
    return undefined;
  }

  #leaf(value: unknown, schema: Schema, path: FieldPath): unknown {
    const isExact = this.#typing === 'exact';
    let usable: unknown;
    try {
      usable = this.#validator.validate(schema, value, { owner: pathText(path) });
    } catch (error) {
      const { what, fix } = asMetricError(error);
      if (isExact && schema.pattern) return this.#refuse(path, 'is not a quantity', 'write it like 10, 500m or 2Gi');
      this.#findings.error(this.#entry, path, what, fix);
      return undefined;
    }
    if (!takesAsTyped(value, schema, path, this.#typing)) {
      const isText = schema.type === 'string';
      const what = `is ${isText ? `a ${typeof value}, not text` : 'text'}, which the API server refuses`;
      this.#refuse(path, what, isText ? 'put it in quotes' : `write ${String(usable)}, without quotes`);
    } else if (isExact && schema.enum && usable !== value) {
      this.#refuse(path, 'is in the wrong letter case', `write ${String(usable)}`);
    } else return value;
    return usable;
  }

  /** The key that was meant, or undefined for one to leave out. */
  #meaning(key: string, record: Fields, schema: Schema, path: FieldPath): string | undefined {
    const { properties = {}, additionalProperties } = schema;
    if (Object.hasOwn(properties, key)) return key;
    const unused = Object.keys(properties).filter((name) => !Object.hasOwn(record, name));
    const meant = misspeltFrom(key, unused);
    if (meant === undefined && additionalProperties !== false) return key;
    const what = `${pathText(path) || 'the object'} has no key "${key}"`;
    const fix = (meant === undefined && this.#indentationFix(key, record, schema)) || didYouMean(key, unused);
    this.#findings.error(this.#entry, [...path, key], what, fix);
    if (meant !== undefined) respell(this.#entry, [...path, key], meant);
    return meant;
  }

  #indentationFix(key: string, record: Fields, { properties }: Schema): string | undefined {
    if (own(this.#enclosing.at(-2)?.properties, key)) return 'move it out by one level';
    const home = Object.keys(record).find((name) => own(own(properties, name)?.properties, key));
    return home && `move it under "${home}"`;
  }

  #record(record: Fields, schema: Schema, path: FieldPath): Fields {
    const { properties, additionalProperties: others, required = [] } = schema;
    const mended = new Map<string, unknown>();
    this.#enclosing.push(schema);
    for (const [key, value] of Object.entries(record)) {
      const name = this.#meaning(key, record, schema, path);
      if (name === undefined || value === null) continue;
      const inner = own(properties, name) ?? (typeof others === 'object' ? others : {});
      mended.set(name, this.mend(value, inner, [...path, key]));
    }
    this.#enclosing.pop();
    for (const name of required) {
      if (mended.get(name) !== undefined || own(properties, name)?.default !== undefined) continue;
      this.isWhole = false;
      if (!mended.has(name)) this.#refuse(path, `lacks "${name}"`, 'add it');
    }
    return Object.fromEntries([...mended].filter(([, value]) => value !== undefined));
  }
}

/** What the checks of single objects share. */
export interface Checker {
  findings: Findings;
  validator: Validator;
}

export function createChecker(findings: Findings): Checker {
  return { findings, validator: new Validator() };
}
