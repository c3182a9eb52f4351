import Fastify from 'fastify';
import { API_GROUPS } from '../../src/api/groups.ts';
import type { MetricRequest } from '../../src/api/provider.ts';
import { METRIC_PATHS, type MetricParams, toMetricRequest } from '../../src/api/target.ts';

const router = Fastify({ routerOptions: { maxParamLength: Number.MAX_SAFE_INTEGER } });
for (const { api, name } of Object.values(API_GROUPS)) {
  for (const { url } of METRIC_PATHS[api]) router.get(`/apis/${name}/:version${url}`, () => '');
}

/** What a provider is asked when the HPA controller reads a URL. */
export function parseMetricUrl(url: string): MetricRequest {
  const { params, searchParams: query } = router.findRoute({ method: 'GET', url });
  const api = url.startsWith(`/apis/${API_GROUPS.external.name}/`) ? 'external' : 'custom';
  return toMetricRequest(api, { params: params as unknown as MetricParams, query }, { fromController: true, via: [] });
}
