import { createFormulaCollector } from '../../collectors/formula/index.ts';
import type { Feature } from '../feature.ts';

export const formula: Feature = { flags: [], assemble: () => ({ collectors: [createFormulaCollector()] }) };
