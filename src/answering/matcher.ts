import type { CustomRequest, MetricRequest } from '../api/provider.ts';
import type { MetricType } from '../collectors/collector.ts';
import type { Catalog } from '../definitions/catalog.ts';
import { describedKey } from '../definitions/conflicts.ts';
import type { Binding } from '../definitions/definition.ts';
import type { RestMapping } from '../kube/client.ts';
import type { Attachments } from './attachments.ts';

/** Bindings that no request can tell apart, so that one answer must do for them all. */
export type Group = readonly Binding[];

/** As paths and discovery name it: "pods", "ingresses.networking.k8s.io". */
export function resourceName({ plural, group }: RestMapping): string {
  return group ? `${plural}.${group}` : plural;
}

export function isResource(mapping: RestMapping | undefined, resource: string): boolean {
  if (!mapping) return false;
  const [name, ...groupParts] = resource.toLowerCase().split('.');
  const group = groupParts.join('.');
  return (name === mapping.plural || name === mapping.singular) && (group === '' || group === mapping.group);
}

function groupBy(bindings: readonly Binding[], keyOf: (binding: Binding) => string): Group[] {
  return bindings.length < 2 ? bindings.map((binding) => [binding]) : [...Map.groupBy(bindings, keyOf).values()];
}

/** Finds the Bindings that a request is about. */
export class Matcher {
  readonly #catalog: Catalog;
  readonly #attachments: Attachments;

  constructor(catalog: Catalog, attachments: Attachments) {
    this.#catalog = catalog;
    this.#attachments = attachments;
  }

  /** One group for the controller. A person may get several, by leaving a selector out. */
  match(request: MetricRequest): Group[] {
    if (request.api === 'external') return this.#external(request);
    const objects = this.#objects(request);
    return objects.length > 0 || !this.#isPodsRequest(request) ? objects : this.#pods(request);
  }

  /** The bindings that might match once their pods' selector or their object's resource is known. */
  undecided(request: MetricRequest): Binding[] {
    if (request.api === 'external') return [];
    const pods = this.#isPodsRequest(request) ? this.candidates(request, 'Pods') : [];
    return [
      ...pods.filter((binding) => !this.#attachments.of(binding)?.workload?.scale),
      ...this.candidates(request, 'Object').filter((binding) => !this.#attachments.of(binding)?.mapping),
    ];
  }

  /** Those with the request's selector, or where it has none and no binding is without one, all of that name. */
  candidates(request: MetricRequest, type: MetricType, keep?: (binding: Binding) => boolean): readonly Binding[] {
    const { namespace, metric, metricSelectorText, fromController } = request;
    const { index } = this.#catalog;
    const isWanted = (binding: Binding): boolean =>
      binding.subject.type === type &&
      (type === 'External' || binding.subject.name === metric) &&
      (keep?.(binding) ?? true);
    // A path without a namespace is authorized for all of them.
    const everywhere = namespace === undefined ? [...this.#catalog.bindings()].filter(isWanted) : undefined;
    const sameSelector =
      everywhere?.filter(({ selectorText }) => selectorText === metricSelectorText) ??
      index.withSelector(namespace ?? '', type, metric, metricSelectorText);
    const exact = keep ? sameSelector.filter(keep) : sameSelector;
    if (exact.length > 0 || metricSelectorText !== '' || fromController) return exact;
    return everywhere ?? index.named(namespace ?? '', metric).filter(isWanted);
  }

  #external(request: MetricRequest): Group[] {
    const found = this.candidates(request, 'External');
    if (found.length === 1 && found[0]?.autoscaler) return [found];
    const referenced = found.filter(({ autoscaler }) => autoscaler);
    // An always-active definition answers people. An autoscaler that is not known yet may configure the name otherwise.
    const chosen = referenced.length > 0 || request.fromController ? referenced : found;
    return groupBy(chosen, ({ selectorText }) => selectorText);
  }

  #objects(request: CustomRequest): Group[] {
    const isDescribed = (binding: Binding): boolean => {
      const mapping = this.#attachments.of(binding)?.mapping;
      if (request.name !== '*' && request.name !== binding.subject.object?.name) return false;
      return isResource(mapping, request.resource) && (request.namespace !== undefined || !mapping?.namespaced);
    };
    // The controller asks for "*" only of a Pods metric.
    if (request.name === '*' && request.fromController && this.#isPodsRequest(request)) return [];
    const found = this.candidates(request, 'Object', isDescribed);
    return groupBy(found, (binding) => `${describedKey(binding)}?${binding.selectorText}`);
  }

  #isPodsRequest({ resource, namespace }: CustomRequest): boolean {
    return namespace !== undefined && /^pods?$/i.test(resource);
  }

  #pods(request: CustomRequest): Group[] {
    const podSelectorOf = (binding: Binding): string | undefined =>
      this.#attachments.of(binding)?.workload?.scale?.selectorText;
    const keyOf = (binding: Binding): string =>
      `${podSelectorOf(binding) ?? describedKey(binding)}?${binding.selectorText}`;
    if (request.objectSelectorText !== '') {
      const exact = this.candidates(
        request,
        'Pods',
        (binding) => podSelectorOf(binding) === request.objectSelectorText,
      );
      if (exact.length > 0 || request.fromController) return groupBy(exact, keyOf);
    }
    return request.fromController && request.name === '*' ? [] : groupBy(this.candidates(request, 'Pods'), keyOf);
  }
}
