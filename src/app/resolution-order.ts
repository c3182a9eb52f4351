import type { Subject } from '../collectors/collector.ts';
import { annotationStep } from '../definitions/annotations.ts';
import { autogenerationStep } from '../definitions/autogeneration.ts';
import type { Step } from '../definitions/definition.ts';
import type { Assembled } from './assemble.ts';

type Parts = Pick<Assembled, 'factory' | 'metricDefinitions' | 'integrations' | 'generate' | 'settings'>;

/** The ways of configuring a metric. The first one that applies to a metric decides what serves it. */
export function resolutionOrder({ factory, metricDefinitions, integrations, generate, settings }: Parts): Step[] {
  const advertises = (subject: Subject): boolean =>
    integrations.some(({ discovery }) => discovery?.servedElsewhere?.(subject));
  return [
    annotationStep(factory),
    metricDefinitions,
    ...integrations.map(({ step }) => step),
    generate && autogenerationStep({ generate, selector: settings.autogenSelector, advertises }),
  ].filter((step) => step !== undefined);
}
