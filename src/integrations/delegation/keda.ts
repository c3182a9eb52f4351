// KEDA lists no metrics, and answers 500 both when a scaler fails and when a metric is not its own.
import type { MetricRequest } from '../../api/provider.ts';
import { equalityLabels } from '../../kube/selector.ts';

/** The second wording is that of KEDA up to 2.10. */
const NO_SCALED_OBJECT = /^(?:scaledObject name is not specified|exactly one ScaledObject should match label)/;
/** KEDA first turns the selector into a map, which fails for any requirement but an equality. */
const NOT_EQUALITIES = /^invalid selector: \[|Invalid value: "[^"]*!"/;

/** KEDA finds a metric through this label alone, so a read without it is never KEDA's. */
export function namesScaledObject({ metricSelector }: MetricRequest): boolean {
  return Boolean(equalityLabels(metricSelector)['scaledobject.keda.sh/name']);
}

/** Whether a delegate's error message is one that only KEDA gives. */
export const asksForScaledObject = (message: string): boolean => NO_SCALED_OBJECT.test(message);

/** Whether a delegate's error message says that it serves nothing under such a selector. */
export const refusesSelector = (message: string): boolean => NOT_EQUALITIES.test(message);
