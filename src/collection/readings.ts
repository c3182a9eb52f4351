import type { Reading } from '../collectors/collector.ts';
import type { Smoothing } from '../definitions/definition.ts';
import { MetricError } from '../support/errors.ts';
import { getOrCreate } from '../support/records.ts';
import { refusalOf } from './guard.ts';
import { type ShapeOptions, shapeValue } from './shape.ts';
import { Smoother } from './smoothing.ts';

/** A Reading that holds numbers. */
export type Sample = Exclude<Reading, { kind: 'empty' }>;

/** `series` tells a sample's numbers apart from one collection to the next. */
function mapSample(sample: Sample, change: (value: number, series: string) => number): Sample {
  if (sample.kind === 'value') return { ...sample, value: change(sample.value, '') };
  if (sample.kind === 'pods') {
    return { ...sample, values: new Map([...sample.values].map(([pod, value]) => [pod, change(value, pod)])) };
  }
  return {
    ...sample,
    series: sample.series.map(({ labels, value }) => ({ labels, value: change(value, JSON.stringify(labels)) })),
  };
}

export function numbersOf(sample: Sample): number[] {
  if (sample.kind === 'value') return [sample.value];
  return sample.kind === 'pods' ? [...sample.values.values()] : sample.series.map(({ value }) => value);
}

/** Applies `on-empty`. */
export function sampleOf(reading: Reading, onEmpty: 'error' | 'zero'): Sample | MetricError {
  if (reading.kind !== 'empty' && (reading.kind === 'value' || numbersOf(reading).length > 0)) return reading;
  if (onEmpty === 'zero') return { kind: 'value', value: 0, provisional: reading.provisional };
  const { what, fix } =
    reading.kind === 'empty' ? reading : { what: 'the source gave no values', fix: 'check the query' };
  return new MetricError(
    'EmptyResult',
    what,
    fix.includes('on-empty') ? fix : `${fix}, or set on-empty to zero if no data means no load`,
  );
}

/** Shapes every number, and leaves out the pods whose number must not be served. Any other bad number fails it all. */
export function shapeSample(raw: Sample, options: ShapeOptions): Sample | MetricError {
  const sample = mapSample(raw, (value) => shapeValue(value, options));
  const bad = numbersOf(sample).find((value) => refusalOf(value));
  const refusal = bad === undefined ? undefined : refusalOf(bad);
  if (!refusal) return sample;
  if (sample.kind !== 'pods') return refusal;
  const values = new Map([...sample.values].filter(([, value]) => !refusalOf(value)));
  return values.size > 0 ? { ...sample, values } : refusal;
}

/** Smooths each series of successive samples. */
export class SampleSmoother {
  readonly #smoothing: Smoothing;
  readonly #bySeries = new Map<string, Smoother>();

  constructor(smoothing: Smoothing) {
    this.#smoothing = smoothing;
  }

  add(at: number, sample: Sample): Sample {
    let covered = true;
    const seen = new Set<string>();
    const smoothed = mapSample(sample, (value, series) => {
      if (!Number.isFinite(value)) return value;
      seen.add(series);
      const result = getOrCreate(this.#bySeries, series, () => new Smoother(this.#smoothing)).add(at, value);
      covered &&= result.covered;
      return result.value;
    });
    this.miss(at, seen);
    return covered ? smoothed : { ...smoothed, provisional: true };
  }

  miss(at: number, except?: ReadonlySet<string>): void {
    for (const [series, smoother] of this.#bySeries) {
      if (except?.has(series)) continue;
      if (smoother.isSpent(at)) this.#bySeries.delete(series);
      else smoother.miss(at);
    }
  }
}
