import { setTimeout as delay } from 'node:timers/promises';
import type { Answer } from './https.ts';

/** Reads one after another until stopped, and sorts the outcomes. */
export function startReadLoad(read: () => Promise<Answer>, pauseMs = 40) {
  const load = { values: new Map<string, number>(), failures: [] as string[], latest: '', reads: 0 };
  let running = true;
  const done = (async () => {
    while (running) {
      const { status, body, text } = await read().catch((error) => ({
        status: 0,
        body: undefined,
        text: error.message,
      }));
      load.latest = status === 200 ? body.items.map(({ value }: any) => value).join('+') : '';
      if (status === 200) load.values.set(load.latest, (load.values.get(load.latest) ?? 0) + 1);
      else load.failures.push(`${status} ${body?.message ?? text}`);
      load.reads += 1;
      await delay(pauseMs);
    }
  })();
  return Object.assign(load, {
    async stop() {
      running = false;
      await done;
    },
  });
}
