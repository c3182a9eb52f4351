# One replica for every 10 waiting orders, by a Datadog account of this namespace's own.
# With the operator's DD_API_KEY and DD_APP_KEY, leave out the Secret, the MetricBackend and `backend`.
apiVersion: v1
kind: Secret
metadata:
  name: datadog-keys
  labels: { tidegauge.dev/credentials: "true" }
stringData: { api-key: your-api-key, app-key: your-app-key }
---
apiVersion: tidegauge.dev/v1alpha1
kind: MetricBackend
metadata:
  name: datadog
spec:
  url: https://api.datadoghq.eu
  secretHeaders:
    - { name: DD-API-KEY, secretKeyRef: { name: datadog-keys, key: api-key } }
    - { name: DD-APPLICATION-KEY, secretKeyRef: { name: datadog-keys, key: app-key } }
---
apiVersion: tidegauge.dev/v1alpha1
kind: MetricDefinition
metadata:
  name: orders-waiting
spec:
  backend: datadog
  datadog:
    query: max:orders.waiting{kube_deployment:${target}}.rollup(30)
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: packer
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: packer }
  minReplicas: 1
  maxReplicas: 20
  metrics:
    - type: External
      external:
        metric: { name: orders-waiting }
        target: { type: AverageValue, averageValue: "10" }
