# As kube-metrics-adapter takes it, with no backend: the adapter signs with its own AWS identity.
# It needs --aws-external-metrics --aws-region=eu-west-1.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: exporter
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: exporter}
  minReplicas: 1
  maxReplicas: 20
  metrics:
    - type: External
      external:
        metric:
          name: exports-waiting
          selector:
            matchLabels: {type: sqs-queue-length, queue-name: exports, region: eu-west-1}
        target: {type: AverageValue, averageValue: "2"}
