apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tidegauge
  namespace: tidegauge
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: tidegauge
