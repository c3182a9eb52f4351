import type { Feature } from '../../app/feature.ts';
import { createFormulaCollector } from './collector.ts';

export const formula: Feature = { flags: [], assemble: () => ({ collectors: [createFormulaCollector()] }) };
