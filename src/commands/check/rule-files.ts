import { parseRulesFile, type RulesFinding } from '../../integrations/prometheus-adapter/file.ts';
import { renderQuery } from '../../integrations/prometheus-adapter/query.ts';
import type { Rule } from '../../integrations/prometheus-adapter/rule.ts';
import { checkPromql } from '../../sources/prometheus/syntax.ts';
import { MetricError } from '../../support/errors.ts';
import { type Manifest, parseManifests } from '../input/manifests.ts';
import type { Findings } from './findings.ts';
import { fieldsAt } from './input-object.ts';

/** A prometheus-adapter configuration, and where its lines are in a file. */
export interface RulesText {
  file: string;
  text: string;
  findLine(this: void, line: number): number;
}

// Prometheus's recording rules and Kubernetes's roles have `rules` too.
function looksLikeRules(text: string): boolean {
  return /^[ {]{0,16}"?(?:r|externalR|resourceR)ules"?:/m.test(text) && /(?:series|metrics|container)Query/.test(text);
}

/** The rules that a document is, or that a ConfigMap holds. `lines` are those of its file. */
export function rulesIn(manifest: Manifest, lines: readonly string[]): RulesText[] {
  const { file, object } = manifest;
  if (object.kind === 'ConfigMap') {
    return Object.entries(fieldsAt(object, 'data')).flatMap(([key, text]) => {
      if (typeof text !== 'string' || !looksLikeRules(text)) return [];
      const start = manifest.findLine(['data', key]);
      const keepsLines = /:\s*\|[-+\d]*\s*(?:#.*)?$/.test(lines[start - 1] ?? '');
      return [{ file, text, findLine: (line: number) => (keepsLines ? start + line : start) }];
    });
  }
  // The values of prometheus-adapter's chart have a map under `rules`.
  if (object.kind !== undefined || !(Array.isArray(object.rules) || Array.isArray(object.externalRules))) return [];
  const above = manifest.findLine() - 1;
  const end = lines.findIndex((line, index) => index > above && line.startsWith('---'));
  const text = lines.slice(above, end < 0 ? undefined : end).join('\n');
  return looksLikeRules(text) ? [{ file, text, findLine: (line) => above + line }] : [];
}

/** The server leaves these to Prometheus, which refuses them only once they are asked. */
function queryProblems({ name, seriesQuery, metricsQuery: template }: Rule): [field: string, MetricError][] {
  const sample = renderQuery({ template, series: 'series', matchers: [], values: [], label: 'pod' });
  return Object.entries({ seriesQuery, metricsQuery: sample }).flatMap(([field, query]): [string, MetricError][] => {
    try {
      if (query !== '') checkPromql(query);
      return [];
    } catch (error) {
      if (!(error instanceof MetricError)) throw error;
      return [[field, new MetricError(error.reason, `${name}.${field} is not valid PromQL`, error.fix)]];
    }
  });
}

function queryFindings(rules: readonly Rule[], parsed: Manifest | undefined): RulesFinding[] {
  return rules.flatMap((rule) =>
    queryProblems(rule).map(([field, { message }]) => {
      const line = parsed?.findLine([...rule.name.split(/[[\]]/, 2), field]) ?? 1;
      return { line, severity: 'error' as const, message };
    }),
  );
}

export function checkRules({ file, text, findLine }: RulesText, findings: Findings, standardPromql: boolean): Rule[] {
  const { rules, findings: found } = parseRulesFile(text);
  if (standardPromql) found.push(...queryFindings(rules, parseManifests({ name: file, text }).manifests[0]));
  for (const { line, severity, message } of found) {
    const split = message.lastIndexOf('; ');
    const [what, fix] = split < 0 ? [message, 'correct it'] : [message.slice(0, split), message.slice(split + 2)];
    findings.add({ severity, file, line: findLine(line), object: 'prometheus-adapter rules', what, fix });
  }
  return rules;
}
