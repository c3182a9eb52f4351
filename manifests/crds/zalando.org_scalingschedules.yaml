# The same API as kube-metrics-adapter's. Where that CRD is installed already, keep it.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: scalingschedules.zalando.org
spec:
  group: zalando.org
  scope: Namespaced
  names:
    kind: ScalingSchedule
    listKind: ScalingScheduleList
    plural: scalingschedules
    singular: scalingschedule
    shortNames: [sched, schedule]
    categories: [all]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Active, type: boolean, jsonPath: .status.active}
      schema:
        openAPIV3Schema:
          description: A metric that follows the clock, for the autoscalers of one namespace. An Object metric names it as its described object.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [schedules]
              properties:
                scalingWindowDurationMinutes:
                  description: How long the value rises before each start and falls after each end. The adapter's flag sets the default.
                  type: integer
                  format: int64
                schedules:
                  description: The metric is the highest value among the entries that cover the present, and otherwise 0.
                  type: array
                  items:
                    type: object
                    required: [type, value]
                    properties:
                      type:
                        description: OneTime needs a date, and Repeating a period.
                        type: string
                        enum: [OneTime, Repeating]
                      value:
                        description: The metric's value while the entry lasts.
                        type: integer
                        format: int64
                      durationMinutes:
                        description: The entry lasts this long, or until its endDate or endTime if that is later.
                        type: integer
                      date:
                        description: When a OneTime entry starts, in RFC 3339.
                        type: string
                        format: date-time
                      endDate:
                        description: When a OneTime entry ends, in RFC 3339.
                        type: string
                        format: date-time
                      period:
                        description: When a Repeating entry starts.
                        type: object
                        required: [startTime, days, timezone]
                        properties:
                          startTime:
                            description: HH:MM.
                            type: string
                            pattern: '([01]?[0-9]|2[0-3]):[0-5][0-9]'
                          endTime:
                            description: HH:MM. One before startTime is on the next day.
                            type: string
                            pattern: '([01]?[0-9]|2[0-3]):[0-5][0-9]'
                          days:
                            description: The days on which it starts.
                            type: array
                            items:
                              type: string
                              enum: [Sun, Mon, Tue, Wed, Thu, Fri, Sat]
                          timezone:
                            description: An IANA time zone. If it is empty, the adapter's flag applies.
                            type: string
            status:
              type: object
              properties:
                active:
                  description: Whether an entry, or one of its ramps, covers the present.
                  type: boolean
                  default: false
