apiVersion: v2
name: tidegauge
description: Custom and external metrics for Kubernetes autoscalers
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [autoscaling, hpa, metrics, prometheus]
