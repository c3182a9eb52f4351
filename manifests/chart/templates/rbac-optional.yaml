{{- if .Values.rbac.credentials.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidegauge-credentials
  labels: {{- include "tidegauge.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [list, watch]
{{- range .Values.rbac.credentials.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tidegauge-credentials
  namespace: {{ . | quote }}
  labels: {{- include "tidegauge.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tidegauge-credentials}
subjects:
  - {kind: ServiceAccount, name: tidegauge, namespace: {{ $.Release.Namespace | quote }}}
{{- else }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidegauge-credentials
  labels: {{- include "tidegauge.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tidegauge-credentials}
subjects:
  - {kind: ServiceAccount, name: tidegauge, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
{{- end }}
{{- if .Values.schedules.adjustment }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidegauge-schedule-adjustment
  labels: {{- include "tidegauge.labels" . | nindent 4 }}
rules:
  - apiGroups: ["*"]
    resources: ["*/scale"]
    verbs: [update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidegauge-schedule-adjustment
  labels: {{- include "tidegauge.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tidegauge-schedule-adjustment}
subjects:
  - {kind: ServiceAccount, name: tidegauge, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
