# Prepares "checkout" for 1000 requests a second, at 100 for each pod, on Friday nights. Needs --scaling-schedule.
apiVersion: zalando.org/v1
kind: ScalingSchedule
metadata:
  name: friday-night
spec:
  schedules:
    - type: Repeating
      value: 1000
      period: {days: [Fri], startTime: "20:00", endTime: "02:00", timezone: Europe/Berlin}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: checkout
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: checkout}
  minReplicas: 1
  maxReplicas: 20
  metrics:
    - type: Object
      object:
        describedObject: {apiVersion: zalando.org/v1, kind: ScalingSchedule, name: friday-night}
        metric: {name: friday-night}
        target: {type: AverageValue, averageValue: "100"}
