apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidegauge
rules:
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [datadoghq.com]
    resources: [watermarkpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [namespaces, pods]
    verbs: [list, watch]
  # A scale target's replicas and pod selector, whatever its kind.
  - apiGroups: ["*"]
    resources: ["*/scale"]
    verbs: [get]
  # Objects that Object metrics describe.
  - apiGroups: [""]
    resources: [nodes, services]
    verbs: [get, list]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, list]
  - apiGroups: [zalando.org]
    resources: [routegroups]
    verbs: [get, list]
  # Definitions, and their status. Only generated definitions are ever created, changed or deleted.
  - apiGroups: [tidegauge.dev]
    resources: [metricdefinitions]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [tidegauge.dev]
    resources: [metricbackends, clustermetricbackends]
    verbs: [list, watch]
  - apiGroups: [tidegauge.dev]
    resources: [metricdefinitions/status, metricbackends/status, clustermetricbackends/status]
    verbs: [patch]
  - apiGroups: [datadoghq.com]
    resources: [datadogmetrics]
    verbs: [list, watch]
  - apiGroups: [datadoghq.com]
    resources: [datadogmetrics/status]
    verbs: [patch]
  - apiGroups: [zalando.org]
    resources: [scalingschedules, clusterscalingschedules]
    verbs: [list, watch]
  - apiGroups: [zalando.org]
    resources: [scalingschedules/status, clusterscalingschedules/status]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  # The caBundle of its own APIServices.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames:
      - v1beta1.custom.metrics.k8s.io
      - v1beta2.custom.metrics.k8s.io
      - v1beta1.external.metrics.k8s.io
    verbs: [get, list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames:
      - v1beta1.custom.metrics.k8s.io
      - v1beta2.custom.metrics.k8s.io
      - v1beta1.external.metrics.k8s.io
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidegauge
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tidegauge}
subjects:
  - {kind: ServiceAccount, name: tidegauge, namespace: tidegauge}
---
# For backends that refer to a Secret or a ConfigMap. The adapter asks only for those labelled
# tidegauge.dev/credentials=true, but RBAC cannot select by label. Without such backends, drop the binding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidegauge-credentials
rules:
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidegauge-credentials
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tidegauge-credentials}
subjects:
  - {kind: ServiceAccount, name: tidegauge, namespace: tidegauge}
---
# RBAC cannot limit `create` by name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tidegauge
  namespace: tidegauge
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [tidegauge]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [tidegauge-certificates]
    verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tidegauge
  namespace: tidegauge
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tidegauge}
subjects:
  - {kind: ServiceAccount, name: tidegauge, namespace: tidegauge}
---
# TokenReviews and SubjectAccessReviews.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidegauge-auth-delegator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: system:auth-delegator}
subjects:
  - {kind: ServiceAccount, name: tidegauge, namespace: tidegauge}
---
# The CA of the API server's front proxy.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tidegauge-authentication-reader
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
  - {kind: ServiceAccount, name: tidegauge, namespace: tidegauge}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidegauge-metrics-reader
rules:
  - apiGroups: [custom.metrics.k8s.io, external.metrics.k8s.io]
    resources: ["*"]
    verbs: [get, list]
---
# The adapter itself reads metrics when it passes a request on to another adapter.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidegauge-metrics-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tidegauge-metrics-reader}
subjects:
  - {kind: ServiceAccount, name: horizontal-pod-autoscaler, namespace: kube-system}
  # GKE's control plane also reads HPAs' metrics under this name.
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: "system:vpa-recommender"}
  - {kind: ServiceAccount, name: tidegauge, namespace: tidegauge}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidegauge-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [custom.metrics.k8s.io, external.metrics.k8s.io]
    resources: ["*"]
    verbs: [get, list]
  - apiGroups: [tidegauge.dev]
    resources: [metricdefinitions]
    verbs: [get, list, watch]
---
# A backend can use the Secrets beside it, so it is left to those who can read them anyway.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidegauge-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [tidegauge.dev]
    resources: [metricdefinitions, metricbackends]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
