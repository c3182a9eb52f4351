# Keeps each pod of "web" near 100 requests a second, counted from its own /metrics on the port named "metrics".
apiVersion: tidegauge.dev/v1alpha1
kind: MetricDefinition
metadata:
  name: requests-per-second
spec:
  scrape:
    port: metrics
    series: http_requests_total{handler!="/healthz"}
    rate: 1m
    aggregator: sum
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: web
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 1
  maxReplicas: 20
  metrics:
    - type: Pods
      pods:
        metric: {name: requests-per-second}
        target: {type: AverageValue, averageValue: "100"}
