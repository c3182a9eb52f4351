# Runs "office" on ten replicas in working hours, 18 on one sale day, and otherwise two.
apiVersion: tidegauge.dev/v1alpha1
kind: MetricDefinition
metadata:
  name: office-hours
spec:
  schedule:
    timeZone: Europe/Berlin
    windows:
      - {days: [Mon-Fri], start: "08:00", end: "18:00", value: 10}
    dates:
      - {start: 2027-11-26, value: 18}
    except: [2027-01-01, 2027-12-24]
    ramp: 30m
  min: 2
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: office
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: office}
  minReplicas: 1
  maxReplicas: 20
  metrics:
    - type: External
      external:
        metric: {name: office-hours}
        target: {type: AverageValue, averageValue: "1"}
