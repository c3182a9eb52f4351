/** Turns every kind of line end into "\n", and drops the byte order marks that files joined with `cat` contain. */
export function normalizeLines(text: string): string {
  return text
    .replace(/\r+\n?/g, (ends) => '\n'.repeat(ends.endsWith('\n') ? 1 : ends.length))
    .replace(/^\ufeff+/gm, '');
}
