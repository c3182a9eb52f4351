import { isDeepStrictEqual } from 'node:util';
import { annotationSpelling, isMetricAnnotation } from '../../definitions/annotations.ts';
import { formatTitle } from '../../kube/names.ts';
import { toAutoscaler } from './annotation-keys.ts';
import { SKIPPER_FLAGS } from './assumptions.ts';
import type { Findings } from './findings.ts';
import { fieldsAt, type InputObject, isAutoscaler, isChecked } from './input-object.ts';

/** Objects that could be in one cluster together, and the flags that its adapter would need. */
export interface Batch {
  entries: InputObject[];
  switches: string[];
}

const MAX_VERSIONS = 200;
const OTHER_OBJECT_BLOCKS = ['prometheus', 'datadog', 'formula', 'plugin'];

/** Overlays and environments repeat an object. The first of each go together, then the second, and so on. */
function splitLayers(entries: readonly InputObject[], findings: Findings): InputObject[][] {
  const versions = [...Map.groupBy(entries, formatTitle).values()].map((all) =>
    all.filter((entry, index) => !isDeepStrictEqual(entry.object, all[index - 1]?.object)),
  );
  const checked = versions.filter(([first]) => first && isChecked(first));
  for (const all of checked) {
    all.forEach((entry, index) => {
      const earlier = all[index - 1]?.source;
      if (!earlier) return;
      const severity = earlier.file === entry.source?.file ? 'warning' : 'note';
      const what = `${formatTitle(entry)} is also at ${earlier.file}:${earlier.findLine()}, and each is checked by itself`;
      findings.report(severity, entry, ['metadata', 'name'], { what, fix: 'if both go to one cluster, rename one' });
      if (index === MAX_VERSIONS) {
        const limit = `it has over ${MAX_VERSIONS} versions, and the rest are not checked`;
        findings.error(entry, [], limit, 'check fewer directories at once');
      }
    });
  }
  const depth = Math.min(
    checked.reduce((most, all) => Math.max(most, all.length), 1),
    MAX_VERSIONS,
  );
  return Array.from({ length: depth }, (_, layer) => versions.flatMap((all) => all[layer] ?? all.at(-1) ?? []));
}

const hasBlock = ({ kind, object }: InputObject, block: string): boolean =>
  kind === 'MetricDefinition' && block in fieldsAt(object, 'spec');

function wantsSkipper(entry: InputObject, otherwiseDefined: ReadonlySet<string>): boolean {
  if (!isAutoscaler(entry)) return hasBlock(entry, 'skipper');
  const { namespace, metrics, annotations } = toAutoscaler(entry);
  return metrics.some(({ name, object }) => {
    if (!['Ingress', 'RouteGroup'].includes(object?.kind ?? '') || !name.startsWith('requests-per-second'))
      return false;
    const own = Object.keys(annotations).filter(
      (key) => isMetricAnnotation(key) && key.includes(`.object.${annotationSpelling(name)}.`),
    );
    return own.length > 0
      ? own.some((key) => key.includes('.skipper/'))
      : !otherwiseDefined.has(`${namespace}/${name}`);
  });
}

/** The skipper collector takes over every metric of an Ingress, so it is on only for the objects that need it. */
function bySkipper(entries: InputObject[]): Batch[] {
  const otherwiseDefined = new Set(
    entries
      .filter((entry) => OTHER_OBJECT_BLOCKS.some((block) => hasBlock(entry, block)))
      .map(({ namespace, name, object }) => {
        const { metricName } = fieldsAt(object, 'spec');
        return `${namespace}/${typeof metricName === 'string' ? metricName : name}`;
      }),
  );
  const wanting = new Set(entries.filter((entry) => wantsSkipper(entry, otherwiseDefined)));
  const plain = { entries: entries.filter((entry) => !wanting.has(entry)), switches: ['--scaling-schedule'] };
  if (wanting.size === 0) return [plain];
  const switches = [...plain.switches, ...SKIPPER_FLAGS.map((flag) => `--${flag}`)];
  return [plain, { entries: entries.filter((entry) => wanting.has(entry) || !isAutoscaler(entry)), switches }];
}

export function splitBatches(entries: readonly InputObject[], findings: Findings): Batch[] {
  return splitLayers(entries, findings).flatMap(bySkipper);
}
