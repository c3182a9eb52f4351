# For TLS write rediss://. For Sentinel, name a sentinel and add ?sentinel=<master name>.
apiVersion: v1
kind: Secret
metadata:
  name: redis-login
  labels:
    tidegauge.dev/credentials: "true"
stringData:
  password: change-me
---
apiVersion: tidegauge.dev/v1alpha1
kind: MetricBackend
metadata:
  name: redis
spec:
  url: redis://redis.data.svc:6379/0
  auth:
    basic:
      username: {value: tidegauge}
      password:
        secretKeyRef: {name: redis-login, key: password}
