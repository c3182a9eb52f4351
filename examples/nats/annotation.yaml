# One replica for every 5 messages, pending or unacknowledged.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: mailer
  annotations:
    metric-config.external.mail-waiting.nats/backend: nats
    metric-config.external.mail-waiting.nats/stream: MAIL
    metric-config.external.mail-waiting.nats/consumer: mailer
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
