# One replica for every 10 waiting jobs. Needs --influxdb-address, --influxdb-token and --influxdb-org.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: renderer
  annotations:
    metric-config.external.jobs-waiting.influxdb/query: |
      from(bucket: "jobs")
        |> range(start: -1m)
        |> filter(fn: (r) => r._measurement == "waiting" and r.app == "${target}")
        |> group()
        |> max()
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: renderer }
  minReplicas: 1
  maxReplicas: 20
  metrics:
    - type: External
      external:
        metric:
          name: jobs-waiting
          selector:
            matchLabels: { type: influxdb }
        target: { type: AverageValue, averageValue: "10" }
