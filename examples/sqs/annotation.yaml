# One replica for every 5 visible messages.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: mailer
  annotations:
    metric-config.external.mail-waiting.sqs/backend: sqs
    metric-config.external.mail-waiting.sqs/queue-name: mail
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: mailer}
  minReplicas: 1
  maxReplicas: 20
  metrics:
    - type: External
      external:
        metric:
          name: mail-waiting
        target: {type: AverageValue, averageValue: "5"}
