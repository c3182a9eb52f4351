import { amount, sharedFields, toObjectRef } from '../../definitions/autoscalers.ts';
import type { Autoscaler, MetricUse } from '../../definitions/definition.ts';
import type { HpaStatus, Quantity } from '../../kube/hpa.ts';
import { name, quantity, SCALE_FIELDS, selector } from '../../kube/hpa-schema.ts';
import type { KubeObject, ObjectRef } from '../../kube/objects.ts';
import type { LabelSelector } from '../../kube/selector.ts';
import type { WatchedResource } from '../../kube/watch.ts';
import { choice, list, object, text } from '../../support/schema.ts';
import type { Kind } from '../integration.ts';

const WPAS: WatchedResource = {
  group: 'datadoghq.com',
  versions: ['v1alpha1'],
  plural: 'watermarkpodautoscalers',
  kind: 'WatermarkPodAutoscaler',
  namespaced: true,
};

interface RawWpa extends KubeObject {
  spec?: {
    scaleTargetRef?: Partial<ObjectRef>;
    minReplicas?: number;
    maxReplicas?: number;
    algorithm?: string;
    metrics?: {
      external?: {
        metricName?: string;
        metricSelector?: LabelSelector;
        highWatermark?: Quantity;
        lowWatermark?: Quantity;
      };
    }[];
  };
  status?: HpaStatus;
}

function trimWpa(raw: RawWpa): Autoscaler {
  const { scaleTargetRef, minReplicas = 1, maxReplicas = 1, algorithm, metrics } = raw.spec ?? {};
  const uses = (metrics ?? []).flatMap(({ external }): MetricUse[] => {
    if (typeof external?.metricName !== 'string') return [];
    const targetValue = amount(external.highWatermark ?? external.lowWatermark);
    const targetType = algorithm === 'average' ? 'AverageValue' : 'Value';
    return [
      { type: 'External', name: external.metricName, selector: external.metricSelector, targetType, targetValue },
    ];
  });
  return {
    kind: 'wpa',
    objectKind: WPAS.kind,
    ...sharedFields(raw, raw.status),
    target: toObjectRef(scaleTargetRef),
    minReplicas,
    maxReplicas,
    metrics: uses,
  };
}

const watermarks = { metricSelector: selector, highWatermark: quantity, lowWatermark: quantity };
const wpaMetric = object({
  type: choice('External', 'Resource'),
  external: object({ metricName: name, ...watermarks }, 'metricName'),
  resource: object({ name, ...watermarks }, 'name'),
});

export const WPA_KIND: Kind = {
  resource: WPAS,
  // Its controller has many more settings, which differ between releases.
  spec: {
    ...object({ ...SCALE_FIELDS, algorithm: text, metrics: list(wpaMetric) }, 'scaleTargetRef'),
    allowsOtherKeys: true,
  },
  autoscaler: {
    resource: WPAS,
    shortName: 'wpa',
    flag: 'watch-wpas',
    controllerName: 'watermarkpodautoscaler',
    trim: trimWpa,
  },
};
