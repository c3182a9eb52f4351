# Keeps each pod of "api" near 50 requests a second. Each serves {"http": {"rps": 12.5}} at :9090/stats.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: api
  annotations:
    metric-config.pods.rps.json-path/json-key: $.http.rps
    metric-config.pods.rps.json-path/port: "9090"
    metric-config.pods.rps.json-path/path: /stats
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  minReplicas: 1
  maxReplicas: 20
  metrics:
    - type: Pods
      pods:
        metric: {name: rps}
        target: {type: AverageValue, averageValue: "50"}
