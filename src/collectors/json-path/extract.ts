import { MetricError } from '../../support/errors.ts';
import { type Aggregator, aggregate } from '../aggregate.ts';
import type { Query } from './parser.ts';
import { Evaluation, kindOf } from './values.ts';

const DEEPEST_DOCUMENT = 100;
const MOST_VALUES = 100_000;
const [QUOTE, COMMA, COLON, BACKSLASH, OPEN_BRACE, CLOSE_BRACE, CASE_BIT] = [0x22, 0x2c, 0x3a, 0x5c, 0x7b, 0x7d, 0x20];

/** Runs before parsing, whose time and memory follow the number of values more than the length of the text. */
function checkSize(text: string): void {
  let [depth, values, quoted] = [0, 0, false];
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code === QUOTE) quoted = !quoted;
    if (quoted) {
      index += Number(code === BACKSLASH);
      continue;
    }
    // Square brackets differ from braces in that one bit.
    const opens = Number((code | CASE_BIT) === OPEN_BRACE);
    depth += opens - Number((code | CASE_BIT) === CLOSE_BRACE);
    values += opens + Number(code === COMMA || code === COLON);
    if (depth <= DEEPEST_DOCUMENT && values <= MOST_VALUES) continue;
    const what =
      values > MOST_VALUES ? `has over ${MOST_VALUES} names and values` : `nests more than ${DEEPEST_DOCUMENT} deep`;
    throw new MetricError('LimitExceeded', `the JSON ${what}`, 'serve a smaller document');
  }
}

function parseDocument(text: string): unknown {
  checkSize(text);
  try {
    return JSON.parse(text.trimStart());
  } catch {
    throw new MetricError(
      'BadResponse',
      'the answer is not JSON, which allows no NaN, comments or trailing commas',
      'check the port and the path, or use the scrape collector for a Prometheus page',
    );
  }
}

/** The one number that the query finds in a JSON text; undefined when it finds nothing, or only null. */
export function extractNumber(text: string, query: Query, aggregator: Aggregator | undefined): number | undefined {
  const run = new Evaluation(parseDocument(text));
  const matches = query(run);
  const [first] = matches;
  if (matches.length <= 1 && (first === undefined || first === null)) return undefined;
  const values: unknown[] = matches.length === 1 && Array.isArray(first) ? first : matches;
  if (values.length === 0) return aggregator === 'sum' ? 0 : undefined;
  run.spend(values.length);
  const numbers = values.map((value) => {
    const number = run.numeric(value);
    if (number !== undefined) return number;
    throw new MetricError(
      'BadResponse',
      `the JSON expression gives ${kindOf(value)} where a number is needed`,
      'point it at a number, or at an array of numbers',
    );
  });
  return aggregate(numbers, aggregator, 'JSON values');
}
