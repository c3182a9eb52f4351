import stringWidth from 'string-width';
import type { Paint, Style } from './colour.ts';
import { harmless } from './text.ts';

export type Cell = string | { text: string; style?: Style };

export interface TableLayout {
  header?: readonly string[];
  indent?: number;
  /** The indexes of the columns that hold numbers. */
  alignRight?: readonly number[];
}

const GAP = '   ';

/** Columns as kubectl lays them out, each row ending in a newline. Every cell is made harmless. */
export function table(rows: readonly (readonly Cell[])[], paint: Paint, layout: TableLayout = {}): string {
  const { header, indent = 0, alignRight = [] } = layout;
  const heading = header ? [header.map((text): Cell => ({ text, style: 'bold' }))] : [];
  const widths: number[] = [];
  const measured = [...heading, ...rows].map((row) =>
    row.map((cell, column) => {
      const { text, style } = typeof cell === 'string' ? { text: cell, style: undefined } : cell;
      const width = stringWidth(harmless(text));
      widths[column] = Math.max(widths[column] ?? 0, width);
      return { painted: paint(text, style), width };
    }),
  );
  const lines = measured.map((row) => {
    const cells = row.map(({ painted, width }, column) => {
      const padding = ' '.repeat((widths[column] ?? 0) - width);
      return alignRight.includes(column) ? padding + painted : painted + padding;
    });
    return `${(' '.repeat(indent) + cells.join(GAP)).trimEnd()}\n`;
  });
  return lines.join('');
}
