# One replica for every 4 messages of lag, but never more replicas than partitions.
apiVersion: tidegauge.dev/v1alpha1
kind: MetricDefinition
metadata:
  name: billing-backlog
spec:
  backend: kafka
  kafka:
    group: billing
    topics: [orders, refunds]
    uncommitted: earliest
    limitToPartitions: true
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
