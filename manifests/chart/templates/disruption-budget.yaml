{{- if .Values.podDisruptionBudget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tidegauge
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegauge.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "tidegauge.selector" . | nindent 6 }}
{{- end }}
