# One replica for every 100 unconsumed events. Needs --nakadi-endpoint.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: invoicer
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: invoicer }
  minReplicas: 1
  maxReplicas: 20
  metrics:
    - type: External
      external:
        metric:
          name: orders-unconsumed
          selector:
            matchLabels:
              type: nakadi
              metric-type: unconsumed-events
              owning-application: invoicer
              event-types: order.placed
              consumer-group: default
        target: { type: AverageValue, averageValue: "100" }
