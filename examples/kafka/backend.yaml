# For TLS write kafkas://. The user needs Describe on the topics and on the group.
apiVersion: v1
kind: Secret
metadata:
  name: kafka-login
  labels:
    tidegauge.dev/credentials: "true"
stringData:
  password: change-me
---
apiVersion: tidegauge.dev/v1alpha1
kind: MetricBackend
metadata:
  name: kafka
spec:
  url: kafka://kafka.data.svc:9092?sasl=scram-sha-512
  auth:
    basic:
      username: {value: tidegauge}
      password:
        secretKeyRef: {name: kafka-login, key: password}
