apiVersion: v1
kind: ServiceAccount
metadata:
  name: tidegauge
  namespace: tidegauge
