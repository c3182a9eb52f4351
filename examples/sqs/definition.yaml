# One replica for every 4 messages, visible or in flight.
apiVersion: tidegauge.dev/v1alpha1
kind: MetricDefinition
metadata:
  name: billing-backlog
spec:
  backend: sqs
  sqs:
    queueUrl: https://sqs.eu-west-1.amazonaws.com/123456789012/orders
    includeInFlight: true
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
