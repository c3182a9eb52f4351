// Control characters, and the marks that reorder or hide text.
const UNPRINTABLE = /[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu;

function spellOut(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Escapes text from a cluster or a file, so that it stays on one line and cannot control the terminal. */
export function harmless(text: string): string {
  const lines = text.split(/\r?\n/);
  const oneLine = lines.length === 1 ? text : lines.flatMap((line) => line.trim() || []).join(' ');
  return oneLine.replaceAll('\t', ' ').replace(UNPRINTABLE, spellOut);
}

/** What `-o json` prints. JSON.stringify leaves DEL and the C1 controls as they are. */
export function jsonText(value: unknown, indent = 2): string {
  const json = JSON.stringify(value, null, indent);
  return `${json.replace(UNPRINTABLE, (character) => (character === '\n' ? character : spellOut(character)))}\n`;
}

/** Gives "1 replica" or "2 replicas". */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
