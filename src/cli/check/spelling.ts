import { distance } from 'fastest-levenshtein';
import { nearest } from '../../support/nearest.ts';

const LONGEST_COMPARED = 256;

const fold = (word: string): string => word.slice(0, LONGEST_COMPARED).toLowerCase().replace(/[-_]/g, '');

/** The candidate that a word is a slip of the keyboard away from, if any is. */
export function misspeltFrom(word: string, candidates: Iterable<string>): string | undefined {
  const best = nearest(word, candidates);
  if (best === undefined) return undefined;
  return distance(fold(word), fold(best)) <= (word.length < 5 ? 1 : 2) ? best : undefined;
}
