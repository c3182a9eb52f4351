# Copied from manifests/crds/datadoghq.com_datadogmetrics.yaml by "npm run generate".
# Only for clusters that do not have this kind yet: where Datadog's chart or operator installed it, keep theirs.
# Use "kubectl create", which leaves an existing one alone.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: datadogmetrics.datadoghq.com
spec:
  group: datadoghq.com
  scope: Namespaced
  names:
    kind: DatadogMetric
    listKind: DatadogMetricList
    plural: datadogmetrics
    singular: datadogmetric
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: Active, type: string, jsonPath: ".status.conditions[?(@.type=='Active')].status" }
        - { name: Valid, type: string, jsonPath: ".status.conditions[?(@.type=='Valid')].status" }
        - { name: Value, type: string, jsonPath: .status.currentValue }
        - { name: References, type: string, jsonPath: .status.autoscalerReferences }
        - { name: Update time, type: date, jsonPath: ".status.conditions[?(@.type=='Updated')].lastUpdateTime" }
      schema:
        openAPIV3Schema:
          description: A Datadog query that autoscalers in its namespace read as the External metric datadogmetric@NAME.
          type: object
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              description: What to ask Datadog.
              type: object
              properties:
                query:
                  description: A metrics query that gives one series.
                  type: string
                maxAge:
                  description: How old a point may be, as a duration such as 5m.
                  type: string
                timeWindow:
                  description: How far back the query looks. The default is maxAge.
                  type: string
                externalMetricName:
                  description: Set by Datadog's Cluster Agent on objects that it generated. Leave it empty.
                  type: string
            status:
              description: What was last collected, and for whom.
              type: object
              required: [currentValue]
              properties:
                currentValue:
                  description: The last good value.
                  type: string
                autoscalerReferences:
                  description: The autoscalers that read it.
                  type: string
                conditions:
                  description: Active, Valid, Updated and Error.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: { type: string }
                      status: { type: string }
                      lastTransitionTime: { type: string, format: date-time }
                      lastUpdateTime: { type: string, format: date-time }
                      reason: { type: string }
                      message: { type: string }
