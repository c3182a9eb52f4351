import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import type { RE2JS } from 're2js';
import { errorMessage } from '../../support/errors.ts';
import { normalizeLines } from '../../support/line-ends.ts';
import { isUtf8LabelName } from '../../support/prometheus-names.ts';
import { compilePattern, createNaming, type Naming } from './naming.ts';
import { LABEL_FIELDS, QUERY_FIELDS, type ResourceName, type Rule } from './rule.ts';
import { countUses, type Fields, parseTemplate, type Template, TemplateError } from './template.ts';
import { Field, formatFinding, type RulesFinding } from './yaml-field.ts';

export { formatFinding, type RulesFinding };

export interface RulesFile {
  /** These must not be used if any finding is an error. */
  rules: Rule[];
  /** In the order of their lines. */
  findings: RulesFinding[];
}

/** This is the size limit of a ConfigMap. */
const MAX_RULES_FILE_BYTES = 2 ** 20;

function readPattern(field: Field): RE2JS | undefined {
  try {
    return compilePattern(field.text() || '.*');
  } catch (error) {
    return field.report(`is invalid (${errorMessage(error)})`, "write it in RE2's syntax");
  }
}

function readTemplate(field: Field, fields: Fields): Template | undefined {
  try {
    return parseTemplate(field.text(), fields);
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    return field.report(error.message, error.fix, 'error', error.action);
  }
}

function readFilter(field: Field): (series: string) => boolean {
  field.keys(['is', 'isNot']);
  const [is, isNot] = [field.get('is'), field.get('isNot')];
  const wanted = is.text() !== '';
  if (wanted === (isNot.text() !== '')) field.report('must have exactly one of "is" and "isNot"');
  const pattern = readPattern(wanted ? is : isNot);
  return (series) => pattern?.test(series) === wanted;
}

function readNaming(field: Field): Naming | undefined {
  field.keys(['matches', 'as']);
  const [pattern, as] = [readPattern(field.get('matches')), field.get('as')];
  if (!pattern) return undefined;
  const naming = createNaming(pattern, as.text());
  for (const reference of naming?.unknownGroups ?? []) {
    as.report(
      `has ${reference}, which is no group and expands to nothing`,
      `put a group in braces, as in \${1}`,
      'warning',
    );
  }
  return naming ?? as.report('is needed, because the pattern has several groups', 'write it like "${1}_${2}"');
}

function readOverrides(field: Field): Map<string, ResourceName> {
  return new Map(
    field.keys().map((label) => {
      const entry = field.get(label);
      entry.keys(['group', 'resource']);
      const resource = entry.get('resource').text().trim().toLowerCase();
      if (resource === '') entry.report('needs a resource, as in {resource: pod}');
      if (!isUtf8LabelName(label)) entry.report('is no Prometheus label', 'use letters, digits and "_"');
      return [label, { resource, group: entry.get('group').text().trim().toLowerCase() || undefined }];
    }),
  );
}

function readResources(field: Field): Pick<Rule, 'overrides' | 'labelTemplate' | 'namespaced'> {
  field.keys(['template', 'overrides', 'namespaced']);
  const template = field.get('template');
  const parts = readTemplate(template, LABEL_FIELDS);
  const labelTemplate = parts?.length ? parts : undefined;
  if (labelTemplate && (countUses(labelTemplate, 'Resource') !== 1 || countUses(labelTemplate, 'Group') > 1)) {
    template.report('must hold <<.Resource>> once, and <<.Group>> at most once');
  }
  const namespaced = field.get('namespaced').boolean() ?? true;
  return { overrides: readOverrides(field.get('overrides')), labelTemplate, namespaced };
}

function readQuery(field: Field, resources: Pick<Rule, 'namespaced'>): Template | undefined {
  const template = readTemplate(field, QUERY_FIELDS);
  if (!template) return undefined;
  if (template.length === 0)
    return field.report('is missing', 'write one such as sum(<<.Series>>{<<.LabelMatchers>>})');
  if (resources.namespaced && countUses(template, 'LabelMatchers') + countUses(template, 'LabelValuesByName') === 0) {
    field.report(
      'lacks <<.LabelMatchers>>, so it ignores selectors, and every namespace reads the same series',
      undefined,
      'warning',
    );
  }
  return template;
}

function readRule(field: Field, api: Rule['api']): Rule[] {
  field.keys(['seriesQuery', 'seriesFilters', 'resources', 'name', 'metricsQuery']);
  const seriesQuery = field.get('seriesQuery').text().trim();
  if (seriesQuery === '') field.report('needs a seriesQuery, such as \'orders_total{namespace!=""}\'');
  const filters = field.get('seriesFilters').items().map(readFilter);
  const resources = readResources(field.get('resources'));
  const mapsLabels = resources.overrides.size > 0 || field.get('resources').get('template').text() !== '';
  if (!mapsLabels && (api === 'custom' || resources.namespaced)) {
    const fix =
      api === 'custom' ? 'resources.template or resources.overrides' : 'one for namespaces, or namespaced: false';
    field.report('maps no label to a resource, so it cannot answer', `set ${fix}`, 'warning');
  }
  const naming = readNaming(field.get('name'));
  const metricsQuery = readQuery(field.get('metricsQuery'), resources);
  if (!naming || !metricsQuery) return [];
  const admits = (series: string): boolean => filters.every((passes) => passes(series));
  return [{ name: field.path, api, seriesQuery, admits, naming, ...resources, metricsQuery }];
}

/** Reads and validates a prometheus-adapter configuration. Pure, and never throws for what the text holds. */
export function parseRulesFile(text: string): RulesFile {
  const refuse = (what: string, fix: string): RulesFile => ({
    rules: [],
    findings: [{ line: 1, severity: 'error', what, fix }],
  });
  if (text.length > MAX_RULES_FILE_BYTES) return refuse('the file is over 1 MiB', 'use fewer rules');
  if (text.includes('\0')) return refuse('the file is not UTF-8', 'save it as UTF-8');
  const findings: RulesFinding[] = [];
  const root = Field.root(text, findings);
  root.keys(['rules', 'externalRules', 'resourceRules']);
  const readRules = (key: string, api: Rule['api']): Rule[] =>
    root
      .get(key)
      .items()
      .flatMap((item) => readRule(item, api));
  const rules = [...readRules('rules', 'custom'), ...readRules('externalRules', 'external')];
  if (root.get('resourceRules').isSet) {
    const fix = 'install metrics-server for CPU and memory, or keep prometheus-adapter for that API';
    root.get('resourceRules').report('is ignored, as Tidegauge does not serve metrics.k8s.io', fix, 'warning');
  }
  const distinct = new Map(findings.map((finding) => [`${finding.line} ${formatFinding(finding)}`, finding]));
  return { rules, findings: [...distinct.values()].sort((a, b) => a.line - b.line) };
}

/** Reads UTF-8, or UTF-16 with a byte order mark. The commands' detector would add some 40 MiB to the server. */
export function decodeRulesFile(bytes: Buffer): string {
  return normalizeLines(legacyHookDecode(bytes));
}
