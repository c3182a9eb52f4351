# Scales "mailer" on the larger of two backlogs, and goes on if the second cannot be read.
apiVersion: tidegauge.dev/v1alpha1
kind: MetricDefinition
metadata: {name: mail-waiting}
spec:
  prometheus: {query: 'sum(mail_waiting{namespace="${namespace}"})'}
---
apiVersion: tidegauge.dev/v1alpha1
kind: MetricDefinition
metadata: {name: mail-retrying}
spec:
  prometheus: {query: 'sum(mail_retrying{namespace="${namespace}"})'}
---
apiVersion: tidegauge.dev/v1alpha1
kind: MetricDefinition
metadata: {name: mail-pressure}
spec:
  formula:
    inputs: {waiting: mail-waiting, retrying: mail-retrying}
    expression: max(waiting, default(retrying, 0) / 2)
  smoothing: max 2m
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: mailer}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: mailer}
  maxReplicas: 20
  metrics:
    - type: External
      external:
        metric: {name: mail-pressure}
        target: {type: AverageValue, averageValue: "10"}
