import schema from '../../../schemas/collectors/skipper.json' with { type: 'json' };
import type { Source } from '../source.ts';
import { createSkipperCollector, type RoutingKind } from './collector.ts';

export const ROUTING_KINDS: readonly RoutingKind[] = ['Ingress', 'RouteGroup'];

/** The flag that gives a kind's metrics to this source. */
export const switchFor = (kind: RoutingKind): string => `skipper-${kind.toLowerCase()}-metrics`;

export const skipper: Source = {
  name: 'skipper',
  schema,
  flags: [
    { name: 'skipper-ingress-metrics', help: "serve Object metrics of Ingresses from skipper's request counts" },
    { name: 'skipper-routegroup-metrics', help: "serve Object metrics of RouteGroups from skipper's request counts" },
    {
      name: 'skipper-backends-annotation',
      value: 'KEY',
      help: 'an Ingress annotation that maps backends to percentages of its traffic; repeatable',
    },
  ],
  createCollector({ flags, services }) {
    const kinds = ROUTING_KINDS.filter((kind) => flags.boolean(switchFor(kind)));
    if (kinds.length === 0) return undefined;
    return createSkipperCollector(services, { kinds, weightAnnotations: flags.all('skipper-backends-annotation') });
  },
};
