# One replica for every 4 undelivered messages of the consumer that has the Deployment's name.
apiVersion: tidegauge.dev/v1alpha1
kind: MetricDefinition
metadata:
  name: billing-backlog
spec:
  backend: nats
  nats:
    stream: ORDERS
    consumer: ${target}
    measure: pending
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: billing
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: billing}
  minReplicas: 1
  maxReplicas: 20
  metrics:
    - type: External
      external:
        metric:
          name: billing-backlog
        target: {type: AverageValue, averageValue: "4"}
