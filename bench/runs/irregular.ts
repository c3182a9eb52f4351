import { runLoad } from '../load.ts';
import { report, reportAges } from '../measure.ts';
import { setStage } from '../stage.ts';

const COUNT = 1000;

export async function irregular(): Promise<void> {
  console.log(`${COUNT} HPAs, each read after a random 5 to 25 s`);
  await using stage = await setStage(COUNT);
  let seed = 1;
  const gapMs = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return 5000 + (seed % 20_000);
  };
  const { results, prometheusRequests } = await runLoad(stage, [await stage.startTidegauge()], {
    count: COUNT,
    warmUpMs: 60_000,
    gapMs,
  });
  report('failed reads', results[0].failed, { target: 0 });
  reportAges(results[0].ages);
  report('Prometheus requests a minute', prometheusRequests);
  report('CPU, s a minute', results[0].cpuSeconds);
}
