// Kubernetes 1.21 has no autoscaling/v2.
import t from 'tap';
import { startAdapter } from '../support/adapter.ts';
import { startControlPlane } from '../support/control-plane.ts';
import { startJsonSource } from '../support/json-source.ts';
import { scalingCase } from '../support/scaling.ts';
import { externalMetric } from '../support/workloads.ts';

const source = await startJsonSource(t);
source.set('load', 30);

const versions = {
  v2beta2: { metric: externalMetric('load', { averageValue: 10 }, { queue: 'mail' }), apiServerFlags: [] },
  v2beta1: {
    metric: {
      type: 'External',
      external: { metricName: 'load', metricSelector: { matchLabels: { queue: 'mail' } }, targetAverageValue: '10' },
    },
    apiServerFlags: ['--runtime-config=autoscaling/v2beta2=false'],
  },
};

for (const [version, { metric, apiServerFlags }] of Object.entries(versions)) {
  t.test(`a cluster whose best version is autoscaling/${version}`, async (t) => {
    const plane = await startControlPlane({ version: '1.21', apiServerFlags });
    t.teardown(plane.stop);
    const served = (await plane.get('/apis/autoscaling')).versions.map((entry: any) => entry.version);
    t.equal(
      ['v2', 'v2beta2', 'v2beta1'].find((candidate) => served.includes(candidate)),
      version,
    );
    await startAdapter(plane, { crds: false, args: ['--allow-egress=127.0.0.0/8'] });
    const shop = await scalingCase(plane, 'shop');
    await shop.autoscale('web', 1, {
      apiVersion: `autoscaling/${version}`,
      metrics: [metric],
      annotations: source.annotations('load', 'load'),
    });
    t.ok(await shop.reaches('web', 3));
  });
}
