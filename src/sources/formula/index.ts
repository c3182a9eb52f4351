import schema from '../../../schemas/collectors/formula.json' with { type: 'json' };
import type { Source } from '../source.ts';
import { createFormulaCollector } from './collector.ts';

export const formula: Source = {
  name: 'formula',
  schema,
  flags: [],
  createCollector: createFormulaCollector,
};
