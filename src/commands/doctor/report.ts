import type { Paint, Style } from '../../cli/terminal/colour.ts';
import { counted } from '../../cli/terminal/text.ts';
import type { Finding } from './finding.ts';

export interface Section {
  check: string;
  findings: Finding[];
}

const STYLES: Record<Finding['level'], Style> = { ok: 'green', warning: 'yellow', problem: 'red', unknown: 'magenta' };
const LABEL_WIDTH = 9;
const MAX_SHOWN = 20;

function count(sections: readonly Section[], level: Finding['level']): number {
  return sections.flatMap(({ findings }) => findings).filter((finding) => finding.level === level).length;
}

export function isHealthy(sections: readonly Section[]): boolean {
  return count(sections, 'problem') + count(sections, 'unknown') === 0;
}

function formatLines({ check, findings }: Section, paint: Paint): string[] {
  const lines = findings
    .slice(0, MAX_SHOWN)
    .flatMap(({ level, what, fix }) => [
      `  ${paint(level.padEnd(LABEL_WIDTH), STYLES[level])}${paint(what)}`,
      ...(fix ? [`  ${' '.repeat(LABEL_WIDTH)}${paint('fix:', 'bold')} ${paint(fix)}`] : []),
    ]);
  const hidden = findings.length - MAX_SHOWN;
  return [paint(check, 'bold'), ...lines, ...(hidden > 0 ? [`  and ${hidden} more; -o json lists them all`] : [])];
}

export function reportText(sections: readonly Section[], paint: Paint): string {
  const [problems, warnings, unknown] = [
    count(sections, 'problem'),
    count(sections, 'warning'),
    count(sections, 'unknown'),
  ];
  const totals = [
    problems === 0 ? 'No problems found' : counted(problems, 'problem'),
    warnings > 0 && counted(warnings, 'warning'),
    unknown > 0 && `${counted(unknown, 'check')} could not be made`,
  ];
  return [
    ...sections.flatMap((section) => formatLines(section, paint)),
    '',
    `${totals.filter(Boolean).join(', ')}.\n`,
  ].join('\n');
}
