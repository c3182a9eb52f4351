import { hash } from 'node:crypto';
import { compareText, isRecord } from './records.ts';

function sortKeys(_key: string, value: unknown): unknown {
  return isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => compareText(a, b))) : value;
}

/** 32 hex digits that are equal exactly when two JSON values are, whatever their key order. */
export function fingerprint(value: unknown): string {
  return hash('sha256', JSON.stringify([value], sortKeys), 'buffer').toString('hex', 0, 16);
}
