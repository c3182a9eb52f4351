/** Turns "json-path" into "jsonPath". */
export function camelCase(name: string): string {
  return name.replace(/-([a-z0-9])/g, (_match, letter: string) => letter.toUpperCase());
}

export function kebabCase(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

/** The result is equal for keys that differ only in letter case, "-" and "_". */
export function foldKey(key: string): string {
  return key.toLowerCase().replace(/[-_]/g, '');
}
