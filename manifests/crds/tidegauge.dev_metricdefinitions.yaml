# Generated from schemas/ by "npm run generate".
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: metricdefinitions.tidegauge.dev
spec:
  group: tidegauge.dev
  scope: Namespaced
  names:
    kind: MetricDefinition
    listKind: MetricDefinitionList
    plural: metricdefinitions
    singular: metricdefinition
    categories:
      - tidegauge
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Active
          type: string
          jsonPath: .status.conditions[?(@.type=="Active")].status
        - name: Valid
          type: string
          jsonPath: .status.conditions[?(@.type=="Valid")].status
        - name: Value
          type: string
          jsonPath: .status.value
        - name: References
          type: string
          jsonPath: .status.references
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Valid")].message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: A metric that the autoscalers of its namespace use by name.
          type: object
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: Exactly one collector block, and the common keys.
              type: object
              properties:
                metricName:
                  description: The name by which autoscalers ask for it. The default is the object's own name.
                  minLength: 1
                  maxLength: 1024
                  type: string
                alwaysActive:
                  description: Collects the metric even while no autoscaler refers to it.
                  type: boolean
                backend:
                  description: A MetricBackend in the namespace, else a ClusterMetricBackend that admits it. The annotation key is `metric-backend` or, except for skipper, `backend`.
                  minLength: 1
                  maxLength: 253
                  type: string
                interval:
                  description: The least time between collections. Unset, collection follows the reads, and runs at least every third of `max-age`.
                  type: string
                  pattern: (?i)^\s*(0|([0-9.]+\s*(ns|us|µs|ms|s|m|h)\s*)+)$
                maxAge:
                  description: Past this age the last good value becomes an error. The default is the larger of three intervals and 2m.
                  type: string
                  pattern: (?i)^\s*(0|([0-9.]+\s*(ns|us|µs|ms|s|m|h)\s*)+)$
                timeout:
                  description: How long one collection may take. The default is 10s, and the limit 2m.
                  type: string
                  pattern: (?i)^\s*(0|([0-9.]+\s*(ns|us|µs|ms|s|m|h)\s*)+)$
                onEmpty:
                  description: "What an answer with no data means. The default is `error`, which makes the autoscaler hold. One of: error, zero."
                  type: string
                  pattern: (?i)^(error|zero)$
                multiplier:
                  description: Multiplies the source's value, before the bounds apply.
                  x-kubernetes-preserve-unknown-fields: true
                  pattern: ^\s*[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?\s*$
                  not:
                    enum:
                      - true
                      - false
                min:
                  description: A lower value is raised to this.
                  minimum: 0
                  x-kubernetes-preserve-unknown-fields: true
                  pattern: ^\s*[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?\s*$
                  not:
                    enum:
                      - true
                      - false
                max:
                  description: A higher value is lowered to this.
                  minimum: 0
                  x-kubernetes-preserve-unknown-fields: true
                  pattern: ^\s*[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?\s*$
                  not:
                    enum:
                      - true
                      - false
                activation:
                  description: A value below this reads as 0, so that a trickle does not wake a workload from zero.
                  minimum: 0
                  x-kubernetes-preserve-unknown-fields: true
                  pattern: ^\s*[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?\s*$
                  not:
                    enum:
                      - true
                      - false
                smoothing:
                  description: "The average or the maximum over a window of at most 1h: `avg 2m`, `max 5m`. A bare duration is an average."
                  maxLength: 64
                  type: string
                perReplica:
                  description: Divides the value by the scale target's replicas. For External and Object metrics.
                  type: boolean
                fallbackReplicas:
                  description: Once collection has failed past `max-age`, and while the target has fewer replicas than this, serves the value that scales it to this.
                  minimum: 1
                  maximum: 1000000
                  x-kubernetes-int-or-string: true
                  pattern: ^\s*[+-]?[0-9]+\s*$
                minPodReadyAge:
                  description: Leaves out pods that have not been ready for this long. For Pods metrics.
                  type: string
                  pattern: (?i)^\s*(0|([0-9.]+\s*(ns|us|µs|ms|s|m|h)\s*)+)$
                plugin:
                  description: A collector that the adapter loaded with --plugin.
                  type: object
                  required:
                    - name
                  properties:
                    name:
                      description: The collector's name.
                      minLength: 1
                      maxLength: 253
                      type: string
                    config:
                      description: Its settings, which the adapter checks against the plugin's schema.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
              x-kubernetes-validations:
                - rule: |-
                    [
                      has(self.plugin)
                    ].exists_one(present, present)
                  message: needs exactly one collector block, such as prometheus; "kubectl explain metricdefinition.spec" lists them
            status:
              description: Written by the adapter.
              type: object
              properties:
                value:
                  description: A recent value. It is written at most once a minute.
                  type: string
                references:
                  description: The autoscalers that use it, sorted.
                  type: array
                  items:
                    type: string
                unreferencedSince:
                  description: When it lost its last reference.
                  type: string
                  format: date-time
                fallback:
                  description: Whether fallbackReplicas is standing in for the source.
                  type: boolean
                conditions:
                  description: Reconciled, Active and Valid.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    required:
                      - type
                      - status
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                        format: int64
                      lastTransitionTime:
                        type: string
                        format: date-time
