# Runs one "backend" pod for every ten requests that nginx is answering. Needs --plugin nginx-status.mjs.
apiVersion: tidegauge.dev/v1alpha1
kind: MetricDefinition
metadata:
  name: busy-connections
spec:
  plugin:
    name: nginx-status
    config: {url: http://proxy.shop/status}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: backend
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: backend}
  minReplicas: 1
  maxReplicas: 20
  metrics:
    - type: External
      external:
        metric: {name: busy-connections}
        target: {type: AverageValue, averageValue: "10"}
