# This workload gets a quarter of two hosts' requests, and each replica takes 100 a second. Needs --prometheus-server.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: search
  annotations:
    metric-config.external.search-requests.requests-per-second/hostnames: shop.example.org,m.example.org
    metric-config.external.search-requests.requests-per-second/weight: "25"
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: search }
  minReplicas: 1
  maxReplicas: 20
  metrics:
    - type: External
      external:
        metric:
          name: search-requests
          selector:
            matchLabels: { type: requests-per-second }
        target: { type: AverageValue, averageValue: "100" }
