apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: worker
  namespace: shop
  annotations:
    metric-config.external.orders-waiting.prometheus/query: sum(orders_waiting{namespace="${namespace}"})
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: worker}
  minReplicas: 2
  maxReplicas: 30
  metrics:
    - type: External
      external:
        metric: {name: orders_waiting}
        target: {type: AverageValue, averageValue: "50"}
