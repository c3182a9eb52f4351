# One replica for every 5 jobs in two lists.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: mailer
  annotations:
    metric-config.external.mail-waiting.redis/backend: redis
    metric-config.external.mail-waiting.redis/key: mail:urgent,mail:bulk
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
