import { notListedYet, type Watch } from '../kube/watch.ts';
import { MetricError } from '../support/errors.ts';
import type { Assembled, AutoscalerWatches } from './assemble.ts';

/** A watch that is refused has had its say, and fails only the metrics that need it. */
function isLoading(watch: Watch<unknown> | undefined): boolean {
  return watch?.state === 'syncing' && watch.problem === undefined;
}

/** How far the caches have come. */
export class SyncState {
  readonly #assembled: Assembled;
  readonly #autoscalers: AutoscalerWatches;
  #hasSynced = false;

  constructor(assembled: Assembled, autoscalers: AutoscalerWatches) {
    this.#assembled = assembled;
    this.#autoscalers = autoscalers;
  }

  get hpasSynced(): boolean {
    return (this.#autoscalers.hpas?.state ?? 'synced') === 'synced';
  }

  /** Why nothing can be answered yet. Once everything has synced, later trouble is each watch's own. */
  unsynced(): MetricError | undefined {
    if (this.#hasSynced) return undefined;
    const { hpas, wpas } = this.#autoscalers;
    const { watches, namespaces, catalog, selectsNamespaces } = this.#assembled;
    if (!this.hpasSynced) return notListedYet('HorizontalPodAutoscalers', hpas);
    // Namespaces carry holds, so only a role that plainly lacks them, such as another adapter's, does without.
    const awaitsNamespaces = namespaces.state === 'syncing' && (selectsNamespaces || !namespaces.forbidden);
    if (awaitsNamespaces || [wpas, ...watches].some(isLoading) || !catalog.settled) {
      return new MetricError('NotReady', 'the adapter is still starting', namespaces.problem ?? 'try again shortly');
    }
    this.#hasSynced = true;
    return undefined;
  }

  referencesKnown(): boolean {
    const isSound = (watch: Watch<unknown> | undefined): boolean =>
      !watch || (watch.state !== 'syncing' && watch.problem === undefined);
    const { hpas, wpas } = this.#autoscalers;
    return !this.unsynced() && isSound(hpas) && isSound(wpas) && this.#assembled.catalog.settled;
  }
}
