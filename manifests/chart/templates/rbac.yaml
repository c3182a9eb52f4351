{{- /* manifests/base/rbac.yaml gives the reason for each rule. */ -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidegauge
  labels: {{- include "tidegauge.labels" . | nindent 4 }}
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
  - apiGroups: ["*"]
    resources: ["*/scale"]
    verbs: [get]
  - apiGroups: [""]
    resources: [nodes, services]
    verbs: [get, list]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, list]
  - apiGroups: [zalando.org]
    resources: [routegroups]
    verbs: [get, list]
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
      {{- range include "tidegauge.apis" . | fromYamlArray }}
      - {{ .version }}.{{ .group }}
      {{- end }}
    verbs: [patch]
  {{- with .Values.rbac.extraRules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidegauge
  labels: {{- include "tidegauge.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tidegauge}
subjects:
  - {kind: ServiceAccount, name: tidegauge, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tidegauge
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegauge.labels" . | nindent 4 }}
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
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegauge.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tidegauge}
subjects:
  - {kind: ServiceAccount, name: tidegauge, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidegauge-auth-delegator
  labels: {{- include "tidegauge.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: system:auth-delegator}
subjects:
  - {kind: ServiceAccount, name: tidegauge, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tidegauge-authentication-reader
  namespace: kube-system
  labels: {{- include "tidegauge.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
  - {kind: ServiceAccount, name: tidegauge, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidegauge-metrics-reader
  labels: {{- include "tidegauge.labels" . | nindent 4 }}
rules:
  - apiGroups: [custom.metrics.k8s.io, external.metrics.k8s.io]
    resources: ["*"]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidegauge-metrics-reader
  labels: {{- include "tidegauge.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tidegauge-metrics-reader}
subjects:
  - {kind: ServiceAccount, name: horizontal-pod-autoscaler, namespace: kube-system}
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: "system:vpa-recommender"}
  {{- range .Values.controllerUsers }}
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: {{ quote . }}}
  {{- end }}
  - {kind: ServiceAccount, name: tidegauge, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidegauge-view
  labels:
    {{- include "tidegauge.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [custom.metrics.k8s.io, external.metrics.k8s.io]
    resources: ["*"]
    verbs: [get, list]
  - apiGroups: [tidegauge.dev]
    resources: [metricdefinitions]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidegauge-edit
  labels:
    {{- include "tidegauge.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [tidegauge.dev]
    resources: [metricdefinitions, metricbackends]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
