# For a token or a .creds file, use auth.bearerToken instead.
apiVersion: v1
kind: Secret
metadata:
  name: nats-login
  labels:
    tidegauge.dev/credentials: "true"
stringData:
  password: change-me
---
apiVersion: tidegauge.dev/v1alpha1
kind: MetricBackend
metadata:
  name: nats
spec:
  url: nats://nats.data.svc:4222
  auth:
    basic:
      username: {value: tidegauge}
      password:
        secretKeyRef: {name: nats-login, key: password}
