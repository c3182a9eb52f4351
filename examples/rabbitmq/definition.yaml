# One replica for every 4 ready messages in all the queues that match.
apiVersion: tidegauge.dev/v1alpha1
kind: MetricDefinition
metadata:
  name: billing-backlog
spec:
  backend: rabbitmq
  rabbitmq:
    vhost: shop
    pattern: 'orders\..*'
    measure: ready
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
