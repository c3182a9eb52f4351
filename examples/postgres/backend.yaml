# For TLS add ?sslmode=verify-full. The role needs SELECT on the tables and nothing else.
apiVersion: v1
kind: Secret
metadata:
  name: postgres-login
  labels:
    tidegauge.dev/credentials: "true"
stringData:
  password: change-me
---
apiVersion: tidegauge.dev/v1alpha1
kind: MetricBackend
metadata:
  name: postgres
spec:
  url: postgres://postgres.data.svc:5432/shop
  auth:
    basic:
      username: {value: tidegauge}
      password:
        secretKeyRef: {name: postgres-login, key: password}
