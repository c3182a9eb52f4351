import { distance } from 'fastest-levenshtein';
import { foldKey } from './letter-case.ts';
import { nearest } from './nearest.ts';

const MAX_COMPARED_LENGTH = 256;
const MAX_SLIPS = 2;

const fold = (word: string): string => foldKey(word.slice(0, MAX_COMPARED_LENGTH));

/** The candidate that a word is a slip of the keyboard away from, if any is. */
export function misspeltFrom(word: string, candidates: Iterable<string>): string | undefined {
  const best = nearest(word, candidates);
  if (best === undefined) return undefined;
  return distance(fold(word), fold(best)) <= Math.min(Math.floor((word.length - 1) / 2), MAX_SLIPS) ? best : undefined;
}
