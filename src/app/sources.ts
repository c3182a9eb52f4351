import type { Collector } from '../collectors/collector.ts';
import type { Autogenerator } from '../definitions/definition.ts';
import type { SourceContext } from '../sources/source.ts';
import type { Network } from './network.ts';
import { SOURCES } from './registry.ts';

export interface StartedSources {
  collectors: Collector[];
  /** The key is the name of the source. */
  autogenerators: ReadonlyMap<string, Autogenerator>;
}

/** Reads every source's flags, so that a bad one is refused even if nothing uses that source. */
export async function startSources(context: SourceContext, network: Network): Promise<StartedSources> {
  const collectors: Collector[] = [];
  const autogenerators = new Map<string, Autogenerator>();
  for (const source of SOURCES) {
    const backends = (await source.defaultBackends?.read(context)) ?? {};
    for (const [key, backend] of Object.entries(backends)) network.setDefaultBackend(key, backend);
    const collector = source.createCollector(context);
    if (collector) collectors.push(collector);
    if (source.createAutogenerator) autogenerators.set(source.name, source.createAutogenerator(context));
  }
  return { collectors, autogenerators };
}
