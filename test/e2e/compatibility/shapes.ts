/** For each name or path, its words: the types that a JSON field has, or a metric's type and labels. */
export type Shape = Map<string, Set<string>>;

function add(shape: Shape, key: string, ...words: string[]): void {
  shape.set(key, new Set([...(shape.get(key) ?? []), ...words]));
}

/** The types at each path of some JSON documents, such as `findings[].line`. */
export function jsonShape(documents: object[]): Shape {
  const shape: Shape = new Map();
  function visit(value: unknown, path: string): void {
    add(shape, path, value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value);
    if (Array.isArray(value)) for (const item of value) visit(item, `${path}[]`);
    else if (value && typeof value === 'object')
      for (const [key, child] of Object.entries(value)) visit(child, `${path}.${key}`);
  }
  for (const [key, value] of documents.flatMap((document) => Object.entries(document))) visit(value, key);
  return shape;
}

/** The type and the labels of each metric of a page in Prometheus's text format. */
export function metricsShape(page: string): Shape {
  const shape: Shape = new Map();
  let family = '';
  for (const line of page.split('\n')) {
    const [, name, type] = /^# TYPE (\S+) (\S+)/.exec(line) ?? [];
    if (name) add(shape, (family = name), type);
    else if (!line.startsWith('#')) add(shape, family, ...(line.match(/(?<=[{,])\w+(?==")/g) ?? []));
  }
  return shape;
}

/** What the release had and the shape lacks. */
export function missing(shape: Shape, released: Record<string, string>): string[] {
  return Object.entries(released).flatMap(([key, words]) =>
    words.split(' ').flatMap((word) => (shape.get(key)?.has(word) ? [] : `${key}: ${word}`)),
  );
}

/** The types that the release's fields have gained, which a reader of those fields does not expect. */
export function unexpected(shape: Shape, released: Record<string, string>): string[] {
  return Object.entries(released).flatMap(([key, words]) =>
    [...(shape.get(key) ?? [])].flatMap((word) => (words.split(' ').includes(word) ? [] : `${key}: ${word}`)),
  );
}
