# The keys need sqs:GetQueueAttributes and sqs:GetQueueUrl.
apiVersion: v1
kind: Secret
metadata:
  name: sqs-login
  labels:
    tidegauge.dev/credentials: "true"
stringData:
  access-key-id: change-me
  secret-access-key: change-me
---
apiVersion: tidegauge.dev/v1alpha1
kind: MetricBackend
metadata:
  name: sqs
spec:
  url: https://sqs.eu-west-1.amazonaws.com
  auth:
    sigv4:
      region: eu-west-1
      accessKeyId:
        secretKeyRef: {name: sqs-login, key: access-key-id}
      secretAccessKey:
        secretKeyRef: {name: sqs-login, key: secret-access-key}
