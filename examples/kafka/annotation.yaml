# One replica for every 5 messages of lag.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: mailer
  annotations:
    metric-config.external.mail-waiting.kafka/backend: kafka
    metric-config.external.mail-waiting.kafka/group: mailer
    metric-config.external.mail-waiting.kafka/topic: mail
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
