import type { CustomRequest, MetricRequest } from '../api/provider.ts';
import type { MetricType } from '../collectors/collector.ts';
import type { Catalog } from '../definitions/catalog.ts';
import { describedKey } from '../definitions/conflicts.ts';
import type { Binding } from '../definitions/definition.ts';
import { perList } from '../definitions/per-list.ts';
import type { RestMapping } from '../kube/client.ts';
import type { Attachments } from './attachments.ts';
import type { Group } from './groups.ts';

export function isResource(mapping: RestMapping | undefined, resource: string): boolean {
  if (!mapping) return false;
  const [name, ...groupParts] = resource.toLowerCase().split('.');
  const group = groupParts.join('.');
  return (name === mapping.plural || name === mapping.singular) && (group === '' || group === mapping.group);
}

function groupBy(bindings: readonly Binding[], groupKey: (binding: Binding) => string): Group[] {
  return bindings.length < 2 ? bindings.map((binding) => [binding]) : [...Map.groupBy(bindings, groupKey).values()];
}

/** Finds the Bindings that a request is about. */
export class Matcher {
  readonly #catalog: Catalog;
  readonly #attachments: Attachments;
  readonly #referencedGroups = perList((bindings: Group) =>
    groupBy(
      bindings.filter(({ autoscaler }) => autoscaler),
      ({ selectorText }) => selectorText,
    ),
  );
  readonly #groupsByObjectName = perList((bindings: Group) =>
    Map.groupBy(groupBy(bindings, describedKey), ([first]) => first?.subject.object?.name),
  );
  readonly #byPodSelector = perList((bindings: Group) =>
    Map.groupBy(bindings, (binding) => this.#getPodSelector(binding)),
  );

  constructor(catalog: Catalog, attachments: Attachments) {
    this.#catalog = catalog;
    this.#attachments = attachments;
  }

  /** The controller gets at most one group. A person who leaves the selector out may get several. */
  match(request: MetricRequest): Group[] {
    if (request.api === 'external') return this.#external(request);
    const objects = this.#objects(request);
    return objects.length > 0 || !this.isPodsRequest(request) ? objects : this.#pods(request);
  }

  /** The bindings that might match once their pods' selector or their object's resource is known. */
  undecided(request: MetricRequest): Binding[] {
    if (request.api === 'external') return [];
    const isNamed = ({ subject }: Binding): boolean =>
      request.name === subject.object?.name || (request.name === '*' && !request.fromController);
    const pods = this.isPodsRequest(request) ? this.candidates(request, 'Pods') : [];
    return [
      ...pods.filter((binding) => !this.#attachments.get(binding)?.workload?.scale),
      ...this.candidates(request, 'Object').filter(
        (binding) => isNamed(binding) && !this.#attachments.get(binding)?.mapping,
      ),
    ];
  }

  /** The bindings with the request's selector. If there are none, a person's request without one gets all. */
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
    const referenced = this.#referencedGroups(found);
    // The controller never gets an always-active definition, since its autoscaler may configure the name differently.
    if (referenced.length > 0 || request.fromController) return referenced;
    return groupBy(found, ({ selectorText }) => selectorText);
  }

  #withSelector({ namespace = '', metric, metricSelectorText }: CustomRequest, type: MetricType): Group {
    return this.#catalog.index.withSelector(namespace, type, metric, metricSelectorText);
  }

  #objects(request: CustomRequest): Group[] {
    const { name, resource, namespace, fromController } = request;
    // The controller asks for "*" only of a Pods metric.
    if (name === '*' && fromController && this.isPodsRequest(request)) return [];
    const isDescribed = (binding: Binding, exactly: boolean): boolean => {
      const mapping = this.#attachments.get(binding)?.mapping;
      if (!mapping || (name !== '*' && name !== binding.subject.object?.name)) return false;
      if (exactly && mapping.group !== '' && !resource.includes('.')) return false;
      return isResource(mapping, resource) && (namespace !== undefined || !mapping.namespaced);
    };
    const named = this.#groupsByObjectName(this.#withSelector(request, 'Object')).get(name) ?? [];
    const exact = named.filter((group) => group.some((binding) => isDescribed(binding, true)));
    if (exact.length > 0 || (fromController && name !== '*' && namespace !== undefined)) return exact;
    // A person may leave the API group out. From the controller, "services" is never a Knative Service.
    const found = this.candidates(request, 'Object', (binding) => isDescribed(binding, fromController));
    return groupBy(found, (binding) => `${describedKey(binding)}?${binding.selectorText}`);
  }

  isPodsRequest({ resource, namespace }: CustomRequest): boolean {
    return namespace !== undefined && /^pods?$/i.test(resource);
  }

  #getPodSelector(binding: Binding): string | undefined {
    return this.#attachments.get(binding)?.workload?.scale?.selectorText;
  }

  #pods(request: CustomRequest): Group[] {
    const { objectSelectorText, fromController } = request;
    const groupKey = (binding: Binding): string =>
      `${this.#getPodSelector(binding) ?? describedKey(binding)}?${binding.selectorText}`;
    if (objectSelectorText !== '') {
      const bySelector = this.#byPodSelector(this.#withSelector(request, 'Pods'), this.#attachments.selectorEpoch);
      const group = bySelector.get(objectSelectorText);
      if (group || fromController) return group ? [group] : [];
      const found = this.candidates(request, 'Pods', (binding) => this.#getPodSelector(binding) === objectSelectorText);
      if (found.length > 0) return groupBy(found, groupKey);
    }
    return fromController && request.name === '*' ? [] : groupBy(this.candidates(request, 'Pods'), groupKey);
  }
}
