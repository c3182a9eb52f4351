import type { ValueOptions } from './options.ts';

export type ShapeOptions = Pick<ValueOptions, 'multiplier' | 'min' | 'max' | 'activation'>;

/** Applies the multiplier, then the bounds, then the activation. No bound turns NaN or an infinity into a number. */
export function shapeValue(raw: number, { multiplier, min, max, activation }: ShapeOptions): number {
  if (!Number.isFinite(raw)) return raw;
  // A product that overflows is still a large value, and not a broken one.
  const scaled = Math.min(raw * multiplier, Number.MAX_VALUE);
  const bounded = Math.min(Math.max(scaled, min ?? scaled), max ?? Number.POSITIVE_INFINITY);
  return bounded >= 0 && bounded < (activation ?? 0) ? 0 : bounded;
}
