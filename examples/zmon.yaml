# One replica for every 10 open sessions that ZMON check 4711 reports. Needs --zmon-kariosdb-endpoint.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: sessions
  annotations:
    # A label cannot hold "*", so a wildcard goes into an annotation.
    metric-config.external.open-sessions.zmon/tag-application: sessions-*
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: sessions }
  minReplicas: 1
  maxReplicas: 20
  metrics:
    - type: External
      external:
        metric:
          name: open-sessions
          selector:
            matchLabels: { type: zmon, check-id: "4711", key: sessions.open, aggregators: avg, duration: 5m }
        target: { type: AverageValue, averageValue: "10" }
