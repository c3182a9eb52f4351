export * from './autoscaling/index.ts';
export type * from './collectors/collector.ts';
export { CollectorFactory } from './collectors/factory.ts';
export { expandPlaceholders } from './collectors/placeholders.ts';
export type { Backend } from './net/backend.ts';
export type { Egress, HttpClient, HttpRequest, HttpResponse } from './net/http.ts';
export { tenantBackend } from './net/make-backend.ts';
export { MetricError, type Reason } from './support/errors.ts';
export type { Plugin, PluginToolkit } from './collectors/plugin.ts';
