import { checkPromql } from '../../sources/prometheus/syntax.ts';
import { MetricError } from '../../support/errors.ts';
import { isRecord } from '../../support/records.ts';
import type { FileInputs, FileReport, InputDocument } from '../checks.ts';
import { decodeRulesFile, parseRulesFile } from './file.ts';
import { renderQuery } from './query.ts';
import type { Rule } from './rule.ts';
import { Field, type RulesFinding } from './yaml-field.ts';

/** A prometheus-adapter configuration, and where its lines are in a file. */
interface RulesText {
  file: string;
  text: string;
  findLine(this: void, line: number): number;
}

// Prometheus's recording rules and Kubernetes's roles have `rules` too.
function looksLikeRules(text: string): boolean {
  return /^[ {]{0,16}"?(?:r|externalR|resourceR)ules"?:/m.test(text) && /(?:series|metrics|container)Query/.test(text);
}

/** The rules that a document is, or that a ConfigMap holds. */
function findRules(document: InputDocument): RulesText[] {
  const { file, lines, object } = document;
  if (object.kind === 'ConfigMap') {
    return Object.entries(isRecord(object.data) ? object.data : {}).flatMap(([key, text]) => {
      if (typeof text !== 'string' || !looksLikeRules(text)) return [];
      const start = document.findLine(['data', key]);
      const keepsLines = /:\s*\|[-+\d]*\s*(?:#.*)?$/.test(lines[start - 1] ?? '');
      return [{ file, text, findLine: (line: number) => (keepsLines ? start + line : start) }];
    });
  }
  // The values of prometheus-adapter's chart have a map under `rules`.
  if (object.kind !== undefined || !(Array.isArray(object.rules) || Array.isArray(object.externalRules))) return [];
  const above = document.findLine() - 1;
  const end = lines.findIndex((line, index) => index > above && line.startsWith('---'));
  const text = lines.slice(above, end < 0 ? undefined : end).join('\n');
  return looksLikeRules(text) ? [{ file, text, findLine: (line) => above + line }] : [];
}

function checkQuery(query: string, field: Field): void {
  try {
    checkPromql(query);
  } catch (error) {
    if (!(error instanceof MetricError)) throw error;
    field.report(`is not valid PromQL`, error.fix);
  }
}

/** The server leaves PromQL to Prometheus, which refuses a bad query only when it is asked. */
function checkQueries(rules: readonly Rule[], text: string): RulesFinding[] {
  const findings: RulesFinding[] = [];
  const root = Field.root(text, findings);
  const fields = ['rules', 'externalRules'].flatMap((key) => root.get(key).items());
  for (const { name, seriesQuery, metricsQuery: template } of rules) {
    const field = fields.find(({ path }) => path === name);
    const metricsQuery = renderQuery({ template, series: 'series', matchers: [], values: [], label: 'pod' });
    for (const [key, query] of Object.entries({ seriesQuery, metricsQuery })) {
      if (field && query !== '') checkQuery(query, field.get(key));
    }
  }
  return findings;
}

function checkRules(
  { file, text, findLine }: RulesText,
  standardPromql: boolean,
): { rules: Rule[] } & Pick<FileReport, 'findings'> {
  const { rules, findings } = parseRulesFile(text);
  if (standardPromql && rules.length > 0) findings.push(...checkQueries(rules, text));
  return {
    rules,
    findings: findings.map(({ line, severity, what, fix = 'correct it' }) => ({
      severity,
      file,
      line: findLine(line),
      object: 'prometheus-adapter rules',
      what,
      fix,
    })),
  };
}

/** Checks the rules among the documents, and the file of `--rules`. */
export async function checkRuleFiles({ flags, documents, readFile }: FileInputs): Promise<FileReport> {
  const texts = documents.flatMap(findRules);
  const path = flags.text('rules');
  if (path !== undefined) {
    const { name: file, text } = await readFile(path, decodeRulesFile);
    texts.push({ file, text, findLine: (line) => line });
  }
  const checked = texts.map((text) => checkRules(text, flags.boolean('promql')));
  const rules = checked.flatMap((each) => each.rules);
  return {
    count: texts.length,
    findings: checked.flatMap(({ findings }) => findings),
    mightServe({ type, name }) {
      const rule = rules.findLast(
        ({ api, naming }) => (api === 'external') === (type === 'External') && naming.mightGive(name),
      );
      return rule && { name: rule.name, fix: 'Prometheus must have its series; --rules with --collect reads them' };
    },
  };
}
