import type { Reading } from '../collectors/collector.ts';
import { MetricError } from '../support/errors.ts';
import { toMilli } from './guard.ts';
import type { ValueOptions } from './options.ts';
import { shapeSample } from './sample.ts';
import { sizeValue } from './size.ts';
import { Stages } from './stages.ts';

/** Gives the thousandths that the controller would read, or undefined where it would get an error. */
export type SeriesEvaluator = (value: number, atMs: number, replicas: number) => bigint | undefined;

const NO_DATA: Reading = { kind: 'empty', what: 'there is no data at this time', fix: 'check the source' };

/**
 * Runs one series of numbers through every stage, for callers that have the numbers without collecting them.
 * NaN stands for no data. The evaluator keeps a window, so call it in the order of time.
 */
export function createSeriesEvaluator(options: ValueOptions): SeriesEvaluator {
  const stages = new Stages(options);
  return (value, atMs, replicas) => {
    const raw = stages.push(atMs, Number.isNaN(value) ? NO_DATA : { kind: 'value', value });
    const sample = raw instanceof MetricError ? raw : shapeSample(raw, options);
    if (sample instanceof MetricError || sample.kind !== 'value') return undefined;
    return toMilli(sizeValue(sample.value, options, { replicas }));
  };
}
