import type { Reading } from '../collectors/collector.ts';
import type { MetricError } from '../support/errors.ts';
import { validateValue } from './guard.ts';
import { type ShapeOptions, shapeValue } from './shape.ts';

/** A Reading that holds numbers. */
export type Sample = Exclude<Reading, { kind: 'empty' }>;

/** `series` tells a sample's numbers apart from one collection to the next. */
export function mapSample(sample: Sample, change: (value: number, series: string) => number): Sample {
  if (sample.kind === 'value') return { ...sample, value: change(sample.value, '') };
  if (sample.kind === 'pods') {
    return { ...sample, values: new Map([...sample.values].map(([pod, value]) => [pod, change(value, pod)])) };
  }
  return {
    ...sample,
    series: sample.series.map(({ labels, value }) => ({ labels, value: change(value, JSON.stringify(labels)) })),
  };
}

export function listNumbers(sample: Sample): number[] {
  if (sample.kind === 'value') return [sample.value];
  return sample.kind === 'pods' ? [...sample.values.values()] : sample.series.map(({ value }) => value);
}

/** Whether a source's number may be served once it is multiplied and bounded. */
export function isValid(value: number, options: ShapeOptions): boolean {
  const shaped = shapeValue(value, options);
  return shaped >= 0 && shaped < Infinity;
}

/** Shapes every number, and leaves out the pods whose number must not be served. Any other bad number fails it all. */
export function shapeSample(raw: Sample, options: ShapeOptions): Sample | MetricError {
  const sample = mapSample(raw, (value) => shapeValue(value, options));
  const bad = listNumbers(sample).find((value) => validateValue(value));
  const refusal = bad === undefined ? undefined : validateValue(bad);
  if (!refusal) return sample;
  if (sample.kind !== 'pods') return refusal;
  const values = new Map([...sample.values].filter(([, value]) => !validateValue(value)));
  return values.size > 0 ? { ...sample, values } : refusal;
}
