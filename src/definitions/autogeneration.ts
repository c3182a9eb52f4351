import type { Subject } from '../collectors/collector.ts';
import { matchesSelector, type Selector } from '../kube/selector.ts';
import { belongsToKeda } from './autoscalers.ts';
import type { Autogenerator, Step } from './definition.ts';

export interface AutogenerationOptions {
  generate: Autogenerator;
  /** Selects, by their labels, the autoscalers whose metrics may be generated. */
  selector: Selector;
  /** Whether another adapter serves the metric. */
  advertises(this: void, subject: Subject): boolean;
}

export function autogenerationStep({ generate, selector, advertises }: AutogenerationOptions): Step {
  return {
    description: selector.length > 0 ? 'autogeneration (where --autogen-selector matches)' : 'autogeneration',
    claim(subject, autoscaler) {
      if (belongsToKeda(autoscaler) || !matchesSelector(selector, autoscaler.labels) || advertises(subject))
        return undefined;
      return generate(subject);
    },
  };
}
