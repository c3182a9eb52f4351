import { pipeline } from 'node:stream/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { MetricError } from '../../support/errors.ts';
import { parseNumber } from '../../support/numbers.ts';

const VALUE_COLUMNS = ['metricvalue', '_value'];
export const MAX_ANSWER_BYTES = 2 * 2 ** 20;
const MAX_LINES = 10_000;
/** The slices are small because short lines are slow: the parser builds an error for each that differs in width. */
const BYTES_PER_TURN = 1024;

async function* sliceBytes(text: string): AsyncGenerator<Buffer> {
  const bytes = Buffer.from(text);
  for (let start = 0; start < bytes.length; start += BYTES_PER_TURN) {
    if (start > 0) await nextTurn();
    yield bytes.subarray(start, start + BYTES_PER_TURN);
  }
}

async function parseRows(text: string): Promise<string[][]> {
  const { parse } = await import('csv-parse');
  const rows: string[][] = [];
  try {
    const parser = parse({ bom: true, relax_column_count: true, record_delimiter: ['\r\n', '\n'] });
    await pipeline(sliceBytes(text), parser, async (parsed: AsyncIterable<string[]>) => {
      for await (const row of parsed) if (rows.push(row) > MAX_LINES) break;
    });
  } catch {
    if (rows.length <= MAX_LINES)
      throw new MetricError('BadResponse', 'the answer from InfluxDB is not CSV', "check the backend's address");
  }
  if (rows.length <= MAX_LINES) return rows;
  throw new MetricError('LimitExceeded', `the Flux result has over ${MAX_LINES} lines`, 'aggregate in the query');
}

function valueColumn(header: readonly string[]): number {
  // A query that fails after the status line has gone out ends in a table of this shape.
  if (header.join() === ',error,reference') {
    throw new MetricError('QueryRejected', 'the Flux query failed while it ran', "try it in InfluxDB's Data Explorer");
  }
  const column = VALUE_COLUMNS.map((name) => header.indexOf(name)).find((index) => index >= 0);
  if (column !== undefined) return column;
  throw new MetricError(
    'BadResponse',
    'the Flux result has neither a metricvalue nor a _value column',
    'rename the column that holds the value to metricvalue',
  );
}

function cellValue(cell: string | undefined): number {
  const value = parseNumber(cell ?? '');
  if (value !== undefined) return value;
  throw new MetricError(
    'BadResponse',
    'the Flux result has a value that is not a number',
    'end the query in toFloat()',
  );
}

/** Returns the value of each row of each table. Empty cells are nulls, and are left out. */
export async function readFluxValues(text: string): Promise<number[]> {
  const values: number[] = [];
  let column: number | undefined;
  for (const row of await parseRows(text)) {
    const endsTable = row.length === 1 ? row[0]?.trim() === '' : row[0]?.startsWith('#');
    if (endsTable) column = undefined;
    else if (column === undefined) column = valueColumn(row);
    else if (row[column] !== '') values.push(cellValue(row[column]));
  }
  return values;
}
