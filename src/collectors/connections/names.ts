import { atPath, invalidConfiguration, invalidSetting } from '../../support/errors.ts';
import type { Subject } from '../collector.ts';
import { expandPlaceholders } from '../placeholders.ts';

const MAX_NAMES = 64;

/** A queue's or a group's name, with its placeholders expanded. */
export function readName(setting: string, text: string, subject: Subject): string {
  const name = atPath([setting], () => expandPlaceholders(text.trim(), subject));
  if (name === '') throw invalidSetting(setting, 'is blank', 'give it a name');
  return name;
}

/** Returns the distinct names in a comma-separated setting, such as `topic`, and in its list form, such as `topics`. */
export function readNames(
  setting: string,
  text: string | undefined,
  list: readonly string[] | undefined,
  subject: Subject,
): string[] {
  const written = [...(text?.split(',') ?? []), ...(list ?? [])].filter((name) => name.trim() !== '');
  const names = [...new Set(written.map((name) => readName(setting, name, subject)))].sort();
  if (names.length === 0) throw invalidConfiguration(`no ${setting} is named`, `set ${setting} or ${setting}s`);
  if (names.length > MAX_NAMES) {
    throw invalidConfiguration(`${names.length} ${setting}s are named`, `name at most ${MAX_NAMES}`, {
      path: [text === undefined ? `${setting}s` : setting],
    });
  }
  return names;
}
