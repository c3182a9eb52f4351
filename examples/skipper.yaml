# One replica of storefront-blue for every 50 requests a second that skipper sends to it.
# Needs --skipper-ingress-metrics and --skipper-backends-annotation=zalando.org/backend-weights.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: storefront
  annotations:
    zalando.org/backend-weights: '{"storefront-blue": 40, "storefront-green": 60}'
spec:
  rules:
    - host: shop.example.org
      http:
        paths:
          - pathType: ImplementationSpecific
            backend: { service: { name: storefront-blue, port: { number: 80 } } }
          - pathType: ImplementationSpecific
            backend: { service: { name: storefront-green, port: { number: 80 } } }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: storefront-blue
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: storefront-blue }
  minReplicas: 1
  maxReplicas: 20
  metrics:
    - type: Object
      object:
        describedObject: { apiVersion: networking.k8s.io/v1, kind: Ingress, name: storefront }
        metric:
          name: requests-per-second
          selector:
            matchLabels: { backend: storefront-blue }
        target: { type: AverageValue, averageValue: "50" }
