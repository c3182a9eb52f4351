# The form that Datadog's Cluster Agent reads. Needs DD_API_KEY, DD_APP_KEY and the DatadogMetric CRD.
apiVersion: datadoghq.com/v1alpha1
kind: DatadogMetric
metadata:
  name: checkout-requests
spec:
  query: sum:nginx.net.request_per_s{service:checkout}.rollup(60)
  maxAge: 5m
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: checkout
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: checkout }
  minReplicas: 1
  maxReplicas: 20
  metrics:
    - type: External
      external:
        metric: { name: datadogmetric@checkout-requests }
        target: { type: AverageValue, averageValue: "100" }
