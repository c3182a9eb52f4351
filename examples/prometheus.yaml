# One replica of "worker" for every 10 waiting orders, read from the default Prometheus.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: worker
  annotations:
    metric-config.external.orders.prometheus/query: sum(orders_waiting{namespace="${namespace}"})
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: worker}
  maxReplicas: 20
  metrics:
    - type: External
      external:
        metric: {name: orders}
        target: {type: AverageValue, averageValue: "10"}
