/** Literal text, a field, or with `key` one entry of a field. */
export type Part = string | { field: string; key?: string };

export type Template = readonly Part[];

/** `text` fields print as they are, a `map` is read by name, and a `list` by position. */
export type Fields = Readonly<Record<string, 'text' | 'map' | 'list'>>;

export class TemplateError extends Error {
  /** Where in the template's text the action begins. */
  readonly offset: number;
  readonly action: string;
  readonly fix: string;

  constructor(offset: number, action: string, complaint: string, fix: string) {
    super(complaint);
    this.fix = fix;
    this.offset = offset;
    this.action = action;
  }
}

const FIELD = /^\.(\w+)(?:\.(\w+))?$/;
const INDEX = /^index\s+\.(\w+)\s+(?:"([^"\\]*)"|`([^`]*)`|(\d+))$/;
const MAX_QUOTED_LENGTH = 80;

function parseReference(body: string, fields: Fields): Part | undefined {
  const [, field = '', name, rawName, position] = FIELD.exec(body) ?? INDEX.exec(body) ?? [];
  const key = name ?? rawName;
  const used = position !== undefined ? 'list' : key !== undefined ? 'map' : 'text';
  if (!Object.hasOwn(fields, field) || fields[field] !== used) return undefined;
  return used === 'text' ? { field } : { field, key: key ?? position };
}

function supported(fields: Fields): string {
  const forms = Object.entries(fields).map(([field, kind]) =>
    kind === 'text' ? `<<.${field}>>` : `<<index .${field} ${kind === 'map' ? '"label"' : '0'}>>`,
  );
  return `use only ${forms.join(', ')}`;
}

/** Reads the part of Go's templates that rules use: fields, `index`, comments and trim marks, between << and >>. */
export function parseTemplate(text: string, fields: Fields): Template {
  const parts: Part[] = [];
  let position = 0;
  let trimNext = false;
  for (;;) {
    const start = text.indexOf('<<', position);
    const before = text.slice(position, start < 0 ? undefined : start);
    const literal: string = trimNext ? before.trimStart() : before;
    if (start < 0) return [...parts, literal].filter((part) => part !== '');
    const end = text.indexOf('>>', start + 2);
    if (end < 0) throw new TemplateError(start, '<<', 'has a "<<" that is never closed', 'close it with ">>"');
    const inside = text.slice(start + 2, end);
    const body = inside.replace(/^-\s|\s-$/g, '').trim();
    const part = /^\/\*.*\*\/$/s.test(body) ? '' : parseReference(body, fields);
    if (part === undefined) {
      const action = text.slice(start, end + 2).slice(0, MAX_QUOTED_LENGTH);
      throw new TemplateError(start, action, `has ${action}, which is not supported`, supported(fields));
    }
    parts.push(/^-\s/.test(inside) ? literal.trimEnd() : literal, part);
    trimNext = /\s-$/.test(inside);
    position = end + 2;
  }
}

export function render(template: Template, lookUp: (field: string, key?: string) => string): string {
  return template.map((part) => (typeof part === 'string' ? part : lookUp(part.field, part.key))).join('');
}

export function countUses(template: Template, field: string): number {
  return template.filter((part) => typeof part !== 'string' && part.field === field).length;
}
