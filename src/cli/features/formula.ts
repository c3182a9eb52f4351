import { createFormulaCollector } from '../../collectors/formula/collector.ts';
import type { Feature } from '../feature.ts';

export const formula: Feature = { flags: [], assemble: () => ({ collectors: [createFormulaCollector()] }) };
